"""The parts of a request that a serializer cannot judge."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from rest_framework.request import Request

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.orders.api import shapes
from bunkerflow.orders.models import Workflow
from bunkerflow.orders.workflow import failed_dispatches, json_values, lifecycle, trades
from bunkerflow.web import bodies, unknown_names
from bunkerflow.web.envelope import ApiError, invalid_request
from bunkerflow.web.keys import Caller
from bunkerflow.web.unknown_names import Shape
from bunkerflow.web.views import validated

MAX_PAYLOAD_BYTES = 256 * 1024


def body(request: Request, shape: type[Shape]) -> dict[str, Any]:
    """Reads the JSON body. A member that is null counts as left out, since generated clients send every one."""
    value = json_values.read(bodies.json_bytes(request) or b"{}")
    if not isinstance(value, dict):
        raise invalid_request(Problem("", "invalid", "The body must be a JSON object."))
    if problems := unknown_names.unknown(value, shape().fields):
        raise invalid_request(*problems)
    return {name: member for name, member in value.items() if member is not None}


def checked_body(request: Request, shape: type[Shape]) -> dict[str, Any]:
    return validated(shape, body(request, shape))


def workflow_id(text: str) -> UUID:
    """Reads the id in the path. An unknown workflow is a 404, whatever else is wrong with the request."""
    with suppress(ValueError):
        if Workflow.objects.filter(id=(given := UUID(text))).exists():
            return given
    raise lifecycle.UnknownWorkflow(text)


def key(request: Request, body: dict[str, Any]) -> str:
    # WSGI gives a header's bytes as Latin-1. Read as UTF-8, a key is the same there as in the body.
    header = request.headers.get(shapes.KEY_HEADER, "").encode("latin-1", "replace").decode(errors="surrogateescape")
    given = header.strip() or body.get("correlationId")
    if given in (None, ""):
        message = f"Give an idempotency key, in the header {shapes.KEY_HEADER} or as correlationId."
        raise invalid_request(Problem("correlationId", "required", message))
    return str(validated(shapes.KeySerializer, {"correlationId": given})["correlationId"])


def payload(body: dict[str, Any]) -> Any:
    value, text = body.get("payload"), body.get("payloadJson")
    if (value is None) == (text is None):
        raise invalid_request(Problem("payload", "required", "Give either payload or payloadJson."))
    if text is None:
        return value
    if type(text) is not str:
        raise invalid_request(Problem("payloadJson", "invalid", "payloadJson must be a string. Use payload instead."))
    raw = text.encode(errors="surrogatepass")
    _refuse_oversized(raw)
    try:
        return json_values.read(raw)
    except jsontext.JsonError as error:
        raise invalid_request(Problem("payloadJson", error.problem.code, f"payloadJson: {error}")) from None


def check_payload(payload: Any, caller: Caller) -> None:
    _refuse_oversized(jsontext.dumps(payload))
    if json_values.holds_nul(payload):
        raise invalid_request(Problem("payload", "invalid_text", "The payload holds the character U+0000."))
    check_trade(payload, caller)


def check_trade(payload: Any, caller: Caller) -> None:
    """Refuses a key that is bound to other sources, if the payload would become a trade."""
    if trades.of(payload) is not None:
        caller.require_source(failed_dispatches.SOURCE)


def _refuse_oversized(raw: bytes) -> None:
    if len(raw) > MAX_PAYLOAD_BYTES:
        message = f"The payload has {len(raw):,} bytes; the limit is {MAX_PAYLOAD_BYTES // 1024} KiB."
        raise ApiError(413, "payload_too_large", message, [Problem("payload", "payload_too_large", message)])
