"""A second thread that works with the database."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connections


@contextmanager
def helper(name: str) -> Iterator[ThreadPoolExecutor]:
    """Yields one thread. Leaving the block waits for its work, and closes the connections that it opened."""
    with ThreadPoolExecutor(1, name) as thread:
        try:
            yield thread
        finally:
            thread.submit(connections.close_all)
