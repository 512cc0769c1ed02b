"""A port of the carrier's own. Through the API's, enough orders at once would take every thread and wait for one."""

import threading
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.urls import Resolver404, resolve

from bunkerflow.database.outages import DATABASE_AWAY
from sources.views import json_reply


class _Server(ThreadedWSGIServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A caller that hangs up is what the Timeout mode is for."""


class _Handler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """The gateway logs its own side of each call."""


def listen() -> ThreadedWSGIServer:
    """On a free loopback port. It answers once `serve_forever` is called."""
    server = _Server(("127.0.0.1", 0), _Handler)
    server.set_app(_application)
    return server


def start() -> None:
    if not settings.BUNKERFLOW_CARRIER_URL:
        server = listen()
        threading.Thread(target=server.serve_forever, name="simulated carrier", daemon=True).start()
        settings.BUNKERFLOW_CARRIER_URL = f"http://127.0.0.1:{server.server_port}"


def _application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """The carrier's routes alone, without the gateway's host names, redirects and request metrics."""
    request = WSGIRequest(environ)
    try:
        route = resolve(request.path, "sources.carrier.urls")
        reply = route.func(request, **route.kwargs)
    except Resolver404:
        reply = json_reply({"error": "no such route"}, 404)
    except DATABASE_AWAY:
        reply = json_reply({"error": "the booking system is down"}, 503)
    start_response(f"{reply.status_code} {reply.reason_phrase}", list(reply.items()))
    return [reply.content]
