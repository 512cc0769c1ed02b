"""A collector on loopback, which decodes the OTLP that it is sent."""

import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Caller:
    """A trace that began elsewhere."""

    def __init__(self, flags="01"):
        self.trace_id, self.span_id = secrets.token_hex(16), secrets.token_hex(8)
        self.headers = {"traceparent": f"00-{self.trace_id}-{self.span_id}-{flags}"}


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.environment = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}"}
        self.bodies, self.headers, self.status = [], [], 200
        self.flush = lambda: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def resources(self):
        self.flush()
        return [each for body in self.bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]

    @property
    def spans(self):
        return [span for each in self.resources for scope in each.scope_spans for span in scope.spans]

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def paths(self, root):
        """Each span under a caller or a span, as the names that lead to it."""
        spans = self.spans

        def under(trace_id, span_id):
            for span in spans:
                if (span.trace_id.hex(), span.parent_span_id.hex()) == (trace_id, span_id):
                    yield span.name
                    yield from (f"{span.name} > {path}" for path in under(trace_id, span.span_id.hex()))

        ids = root.trace_id, root.span_id
        return sorted(under(*(ids if isinstance(root, Caller) else map(bytes.hex, ids))))


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            self.server.bodies.append(body)
            self.server.headers.append(self.headers)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass
