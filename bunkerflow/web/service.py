"""The routes about the service itself."""

import re
from collections.abc import Iterable, Iterator

from django.http import HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import URLPattern, URLResolver, get_resolver
from drf_spectacular.utils import extend_schema, extend_schema_view
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow import __version__
from bunkerflow.web.envelope import ok
from bunkerflow.web.metrics import exposition
from bunkerflow.web.openapi import Shape, success
from bunkerflow.web.views import ApiView


class ServiceSerializer(Shape):
    service = serializers.CharField()
    version = serializers.CharField()
    routes = serializers.ListField(child=serializers.CharField())


class LivenessSerializer(Shape):
    status = serializers.CharField()


class IndexView(ApiView):
    scope = None

    @extend_schema(operation_id="service", tags=["service"], responses=success(ServiceSerializer))
    def get(self, request: Request) -> HttpResponseBase:
        """The service's name and its routes. A browser is sent to the overview page."""
        if "text/html" in request.headers.get("Accept", ""):
            return HttpResponseRedirect("/admin/")
        routes = [*_routes(get_resolver().url_patterns, "/"), "GET /admin/"]
        return ok({"service": "BunkerFlow", "version": __version__, "routes": routes})


class LivenessView(ApiView):
    scope = None

    @extend_schema(operation_id="live", tags=["service"], responses=success(LivenessSerializer))
    def get(self, request: Request) -> Response:
        """Whether the process answers. It touches nothing else."""
        return ok({"status": "live"})


@extend_schema_view(get=extend_schema(operation_id="health"))
class HealthView(LivenessView):
    pass


class SchemaView(ApiView, SpectacularJSONAPIView):
    scope = None


class DocsView(ApiView, SpectacularSwaggerView):
    scope = None


class MetricsView(ApiView):
    scope = None

    @extend_schema(operation_id="metrics", tags=["service"], responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        """Prometheus metrics. The business totals cover every process."""
        return HttpResponse(exposition.render(), exposition.CONTENT_TYPE)


def _routes(patterns: Iterable[URLPattern | URLResolver], prefix: str) -> Iterator[str]:
    for entry in patterns:
        path = f"{prefix}{entry.pattern}"
        if isinstance(entry, URLResolver):
            yield from _routes(entry.url_patterns, path)
        elif view := getattr(entry.callback, "cls", None):
            template = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", path)
            yield from (f"{verb} {template}" for verb in ("GET", "POST", "PUT") if hasattr(view, verb.lower()))
