"""A second thread that works with the database."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

from django.db import connections

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")


@contextmanager
def helper(name: str) -> Iterator[ThreadPoolExecutor]:
    """Yields one thread. Leaving the block waits for its work, and closes the connections that it opened."""
    with ThreadPoolExecutor(1, name) as thread:
        try:
            yield thread
        finally:
            thread.submit(connections.close_all)


def prefetched(items: Iterator[Item], thread: ThreadPoolExecutor) -> Iterator[Item]:
    """Yields the items, while the thread fetches the next."""
    item = next(items, None)
    while item is not None:
        coming = thread.submit(next, items, None)
        yield item
        item = coming.result()


def ahead(prepare: Callable[[Item], Prepared], items: Iterable[Item]) -> Iterator[tuple[Item, Prepared]]:
    """Yields each item with what `prepare` makes of it, while a helper prepares the next. One item needs no helper."""
    remaining = iter(items)
    if (first := next(remaining, None)) is None:
        return
    ready: tuple[Item, Prepared] = first, prepare(first)
    if (second := next(remaining, None)) is not None:
        with helper("ahead") as thread:
            for item in chain([second], remaining):
                coming = thread.submit(prepare, item)
                yield ready
                ready = item, coming.result()
    yield ready
