"""Request bodies, read up to a limit whether or not their length was declared."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from rest_framework.request import Request

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import ApiError, invalid_request
from bunkerflow.web.serving.incoming import BodyWanted, State

MIB = 1024 * 1024
MAX_BODY_BYTES = 8 * MIB
STATE = "bunkerflow.body_state"
"""Where, in a request's META, the server says how much of the body has arrived."""

_CHUNK_BYTES = 256 * 1024


def require(request: HttpRequest, limit: int) -> None:
    """Returns only if the body can be read without waiting. The request may be run again from its start, so call
    this before changing anything.
    """
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise _too_large(limit)
    match request.META.get(STATE):
        case State.PENDING:
            raise BodyWanted(limit)
        case State.STALLED:
            message = "The body came too slowly. Nothing was stored: send it again."
            raise ApiError(408, "request_timeout", message, headers={"Connection": "close"})
        case State.BROKEN:
            raise _incomplete()


def chunks(request: Request, limit: int) -> Iterator[bytes]:
    require(request._request, limit)
    declared = request.META.get("CONTENT_LENGTH")
    # Django takes a body without a declared length to be empty. A WSGI server has decoded its chunks.
    chunked = not declared and request.META.get("wsgi.input_terminated")
    stream = request.META["wsgi.input"] if chunked else request._request
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        if size > limit:
            raise _too_large(limit)
        yield chunk
    if declared and size < int(declared):
        raise _incomplete()


def json_bytes(request: Request) -> bytes:
    """Reads the body of a request that must be JSON, unparsed."""
    body = b"".join(chunks(request, MAX_BODY_BYTES))
    media_type = request.content_type.partition(";")[0].strip().lower()
    if body and media_type != "application/json" and not media_type.endswith("+json"):
        raise ApiError(415, "unsupported_media_type", "Send the body with Content-Type: application/json.")
    if body and request.META.get("HTTP_CONTENT_ENCODING", "identity").lower() != "identity":
        raise ApiError(415, "unsupported_media_type", "Send the body uncompressed.")
    return body


def json_value(request: Request) -> Any:
    """Parses the body. No body at all is an empty object."""
    return jsontext.loads(json_bytes(request) or b"{}")


def _too_large(limit: int) -> ApiError:
    size = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // 1024} KiB"
    return ApiError(413, "body_too_large", f"The body is larger than {size}.")


def _incomplete() -> ApiError:
    return invalid_request(Problem("", "incomplete_body", "The body ended before its declared length."))
