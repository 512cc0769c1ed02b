"""Traces, and all that other code sees of them. Until they are switched on, each call does nothing.

Work is done in batches, whose items may belong to different traces. Shared work is therefore a span in each of
them, and every item goes on from the span in its own.

Give a span only names, ids and counts: never a secret, a sender's text or a trade's value.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal

from bunkerflow.tracing import switch

if TYPE_CHECKING:
    from bunkerflow.tracing.spans import Tracer

Place = str
"""A span to go on from: W3C's `traceparent`, then a space and its `tracestate` if it has one. Blank for none."""

Kind = Literal["internal", "server", "client", "producer", "consumer"]

_HEADERS = ("traceparent", "tracestate")
_tracer: "Tracer | None" = None


class Span:
    """Work in progress. What is set here is reported when it ends."""

    def __init__(self, name: str, attributes: Mapping[str, str | int]) -> None:
        self.name = name
        self.attributes = dict(attributes)
        self.error = ""
        """The kind of failure. An exception sets its type, and never its message, which may quote a record."""
        self.is_dropped = False


def configure() -> None:
    """Switches traces on if the environment asks for them. Raises `ImproperlyConfigured` if that cannot work."""
    global _tracer
    if _tracer is None and switch.is_wanted(os.environ):
        with switch.explaining_failure():
            from bunkerflow.tracing.spans import Tracer

            _tracer = Tracer()


def is_on() -> bool:
    return _tracer is not None


def check() -> str:
    """Calls the collector, and returns what is wrong, if anything."""
    return _tracer.export.check() if _tracer else ""


@contextmanager
def span(
    name: str, parents: Iterable[Place] | None = None, kind: Kind = "internal", **facts: str | int
) -> Iterator[Span]:
    """Reports a block, or each call of a decorated function, as a span. Its log lines get the trace id.

    `parents` has a place for each item that is worked on; the blank ones share a new trace. Without it, the items
    are those of the enclosing span.
    """
    work = Span(name, {f"bunkerflow.{fact}": value for fact, value in facts.items()})
    with _tracer.span(work, parents, kind) if _tracer else nullcontext():
        yield work


def here() -> Place:
    """Returns the current span's place, which is its first item's."""
    return next(iter(_tracer.places()), "") if _tracer else ""


def places(chosen: Iterable[bool]) -> list[Place]:
    """Returns the places of the current span's chosen items, or just one if it serves for all."""
    every = _tracer.places() if _tracer else []
    return list(compress(every, chosen)) if len(set(every)) > 1 else every[:1]


def to_headers(place: Place) -> dict[str, str]:
    return dict(zip(_HEADERS, place.split(" ", 1), strict=False)) if place else {}


def from_headers(headers: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Place:
    """Reads a request's or a message's place. Anyone may have written it, so what is malformed counts as none."""
    if not _tracer:
        return ""
    pairs = headers.items() if isinstance(headers, Mapping) else headers
    found = {
        name.lower(): value.decode("latin-1") if isinstance(value, bytes) else str(value)
        for name, value in pairs
        if name.lower() in _HEADERS
    }
    return _tracer.place_of(found) if found else ""
