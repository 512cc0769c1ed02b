"""Sends spans to the collector, in the background. One that is away costs spans, and never holds the work up."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Sequence

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

PATIENCE_SECONDS = 1.0
_LONGEST_FLUSH_SECONDS = 5.0
_CHECK_WITHIN_SECONDS = 3.0
# The SDK's 2,048 would overflow on one Kafka batch whose messages each have a trace.
_QUEUED_SPANS = 32_768


class Export(SpanExporter):
    def __init__(self) -> None:
        self._otlp = OTLPSpanExporter()
        self._trouble = ""
        self._heard_at = 0.0
        logging.getLogger(OTLPSpanExporter.__module__).addFilter(self._note_trouble)
        queued = None if os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") else _QUEUED_SPANS
        self.processor = BatchSpanProcessor(self, max_queue_size=queued)
        # The SDK's flush heeds no time limit, so it gets a thread. None may be started once Python is exiting.
        self._closing = threading.Event()
        self._flushing = threading.Thread(target=self._flush_when_closing, name="flush traces", daemon=True)
        self._flushing.start()
        atexit.register(self.close)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = self._otlp.export(spans)
        if result is SpanExportResult.SUCCESS:
            self._trouble, self._heard_at = "", time.monotonic()
        return result

    def check(self) -> str:
        result = OTLPSpanExporter(timeout=_CHECK_WITHIN_SECONDS).export([])
        return "" if result is SpanExportResult.SUCCESS else self._trouble or "The collector takes no spans."

    def close(self) -> None:
        """Sends what is left, for as long as the collector keeps answering."""
        self._heard_at = time.monotonic()
        deadline = self._heard_at + _LONGEST_FLUSH_SECONDS
        self._closing.set()
        while self._flushing.is_alive() and not self._trouble:
            if time.monotonic() > min(deadline, self._heard_at + PATIENCE_SECONDS):
                logging.getLogger(__name__).warning("The collector is too slow, so the last spans may be lost.")
                return
            self._flushing.join(0.01)

    def _flush_when_closing(self) -> None:
        self._closing.wait()
        self.processor.force_flush()

    def _note_trouble(self, record: logging.LogRecord) -> bool:
        """Lets one log line through for each outage. Only its log tells that the exporter is waiting to retry."""
        if record.levelno < logging.WARNING or self._trouble:
            return False
        self._trouble = record.getMessage()
        return True
