"""Preparing the next items in a second thread."""

import threading

import pytest

from bunkerflow.database import threads


@pytest.mark.parametrize("count", range(6))
def test_each_item_comes_once_and_in_order_and_few_are_taken_ahead(count):
    taken, given = [], []

    def items():
        for item in range(count):
            taken.append(item)
            yield item

    for item, prepared in threads.ahead(str, items()):
        assert taken[-1] == min(item + 2, count - 1)
        given.append((item, prepared))

    assert given == [(item, str(item)) for item in range(count)]


def test_one_item_is_prepared_by_the_caller():
    assert list(threads.ahead(lambda _: threading.get_ident(), ["one"])) == [("one", threading.get_ident())]


def test_a_failure_is_raised_in_its_turn():
    prepared = threads.ahead(lambda divisor: 6 // divisor, [1, 2, 0, 3])

    assert [next(prepared), next(prepared)] == [(1, 6), (2, 3)]
    with pytest.raises(ZeroDivisionError):
        next(prepared)
