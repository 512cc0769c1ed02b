"""Where the landing app gives the pipeline its query store."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bunkerflow.runtime.hooks import Hook

if TYPE_CHECKING:
    import pyarrow as pa

landers: Hook[Callable[["pa.Table"], object]] = Hook()
"""In loopback mode, each takes new events as they were committed, with no JSON in between."""
query_stores: Hook[Callable[[Collection[str], Sequence[str]], Mapping[str, tuple[Any, ...]]]] = Hook()
"""Given event ids and fields of the payload, each returns the values of those that have landed."""
