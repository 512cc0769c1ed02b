"""Whether OpenTelemetry's standard variables ask for traces. The SDK reads the rest of them itself."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.core.exceptions import ImproperlyConfigured


def is_wanted(environ: Mapping[str, str]) -> bool:
    """Raises `ImproperlyConfigured` for a way of sending that would lose every span."""

    def read(*names: str) -> tuple[str, str]:
        given = ((name, environ.get(name, "").strip().lower()) for name in names)
        return next((each for each in given if each[1]), ("", ""))

    _, exporter = read("OTEL_TRACES_EXPORTER")
    endpoint_name, endpoint = read("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    protocol_name, protocol = read("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    if read("OTEL_SDK_DISABLED")[1] == "true" or exporter == "none" or not (exporter or endpoint):
        return False
    if exporter not in ("", "otlp"):
        raise ImproperlyConfigured("OTEL_TRACES_EXPORTER must be otlp or none.")
    if protocol not in ("", "http/protobuf"):
        raise ImproperlyConfigured(f"{protocol_name} must be http/protobuf, which collectors take on port 4318.")
    if endpoint and not re.match(r"https?://[^/]", endpoint):
        raise ImproperlyConfigured(f"{endpoint_name} must be an address such as http://collector:4318.")
    return True


@contextmanager
def explaining_failure() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImproperlyConfigured(
            f"The OTEL_ variables ask for traces, but {error.name} is not installed. "
            "Install bunkerflow[traces], or set OTEL_SDK_DISABLED=true."
        ) from error
    except ValueError as error:
        raise ImproperlyConfigured(f"One of the OTEL_ variables cannot be used: {error}") from error
