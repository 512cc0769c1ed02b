"""How what is made from the query store, such as the deals, takes part in reconciling."""

from collections.abc import Callable, Iterable, Iterator

from bunkerflow.runtime.hooks import Hook
from landing.reconcile.findings import Finding

checks: Hook[Callable[[], Iterable[Finding]]] = Hook()
# Each is called in a transaction that replaces or deletes landed events.
on_replacement: Hook[Callable[[], None]] = Hook()
# Each is called once the query store is mended, with the stores that had findings.
repairs: Hook[Callable[[set[str]], None]] = Hook()


def findings() -> Iterator[Finding]:
    for check in checks:
        yield from check()
