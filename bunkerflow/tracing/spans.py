"""Makes spans with OpenTelemetry's SDK."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import structlog
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from bunkerflow import __version__
from bunkerflow.tracing import Kind, Place, Span, to_headers
from bunkerflow.tracing.export import Export

_W3C = TraceContextTextMapPropagator()

# One for each item of the current span.
_places: ContextVar[list[Place]] = ContextVar("places")


class Tracer:
    """Its provider is not made the global one, so no library adds spans with addresses or values in them."""

    def __init__(self) -> None:
        resource = Resource.create({"service.version": __version__, "process.pid": os.getpid()})
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "bunkerflow"}))
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self.export = Export()
        provider.add_span_processor(self.export.processor)
        self._tracer = provider.get_tracer("bunkerflow", __version__)

    @contextmanager
    def span(self, work: Span, parents: Iterable[Place] | None, kind: Kind) -> Iterator[None]:
        items = (self.places() if parents is None else list(parents)) or [""]
        spans = self._start(work.name, items, kind)
        own = {parent: _place(each) for parent, each in spans.items()}
        token = _places.set([own[parent] for parent in items])
        first = spans[items[0]].get_span_context()
        ids = {"trace_id": trace.format_trace_id(first.trace_id), "span_id": trace.format_span_id(first.span_id)}
        try:
            with structlog.contextvars.bound_contextvars(**ids):
                yield
        except BaseException as error:
            work.error = type(error).__name__
            raise
        finally:
            _places.reset(token)
            if not work.is_dropped:
                _end(spans.values(), work)

    def places(self) -> list[Place]:
        return _places.get([])

    def place_of(self, headers: Mapping[str, str]) -> Place:
        return _place(trace.get_current_span(_W3C.extract(headers)))

    def _start(self, name: str, items: list[Place], kind: Kind) -> dict[Place, trace.Span]:
        """Starts a span under each distinct parent. The others link to the first, whose ids the log lines have."""
        spans: dict[Place, trace.Span] = {}
        links: list[trace.Link] = []
        now = time.time_ns()
        for parent in dict.fromkeys(items):
            context = _W3C.extract(to_headers(parent), Context())
            started = self._tracer.start_span(name, context, trace.SpanKind[kind.upper()], links=links, start_time=now)
            spans[parent], links = started, links or [trace.Link(started.get_span_context())]
        return spans


def _end(spans: Iterable[trace.Span], work: Span) -> None:
    now = time.time_ns()
    for each in spans:
        each.update_name(work.name)
        each.set_attributes(work.attributes)
        if work.error:
            each.set_attribute("error.type", work.error)
            each.set_status(trace.StatusCode.ERROR)
        each.end(now)


def _place(span: trace.Span) -> Place:
    headers: dict[str, str] = {}
    _W3C.inject(headers, trace.set_span_in_context(span))
    return " ".join(headers.values())
