"""Request bodies, read up to a limit whether or not their length was declared."""

from collections.abc import Iterator
from typing import Any

from rest_framework.request import Request

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import ApiError, invalid_request

MIB = 1024 * 1024
MAX_BODY_BYTES = 8 * MIB
_CHUNK_BYTES = 256 * 1024


def chunks(request: Request, limit: int) -> Iterator[bytes]:
    too_large = ApiError(413, "body_too_large", f"The body is larger than {limit // MIB} MiB.")
    declared = request.META.get("CONTENT_LENGTH")
    if declared and int(declared) > limit:
        raise too_large
    # Django takes a body without a declared length to be empty. The server has decoded its chunks.
    chunked = not declared and request.META.get("wsgi.input_terminated")
    stream = request.META["wsgi.input"] if chunked else request._request
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk
    if declared and size < int(declared):
        raise invalid_request(Problem("", "incomplete_body", "The body ended before its declared length."))


def json_bytes(request: Request) -> bytes:
    """The body of a request that must be JSON, unparsed."""
    body = b"".join(chunks(request, MAX_BODY_BYTES))
    media_type = request.content_type.partition(";")[0].strip().lower()
    if body and media_type != "application/json" and not media_type.endswith("+json"):
        raise ApiError(415, "unsupported_media_type", "Send the body with Content-Type: application/json.")
    if body and request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise ApiError(415, "unsupported_media_type", "Send the body uncompressed.")
    return body


def json_value(request: Request) -> Any:
    """The parsed body. No body at all is an empty object."""
    return jsontext.loads(json_bytes(request) or b"{}")
