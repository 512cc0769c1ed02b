"""A second thread that works with the database."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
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
    """Yields each item with what `prepare` makes of it, while a helper prepares the next two. One item needs no helper.

    With only one to do, the helper would rest whenever the caller is the slower.
    """
    remaining = iter(items)
    if len(first := list(islice(remaining, 2))) < 2:
        yield from zip(first, map(prepare, first), strict=True)
        return
    with helper("ahead") as thread:
        submitted = ((item, thread.submit(prepare, item)) for item in chain(first, remaining))
        coming = deque(islice(submitted, 2))
        while coming:
            item, prepared = coming.popleft()
            coming.extend(islice(submitted, 1))
            yield item, prepared.result()
