"""The two request-and-reply nodes: `$cbs` takes tokens, and each queue's `$management` serves receivers."""

from typing import Any

from tests.stand_ins.servicebus.access import Role, signer
from tests.stand_ins.servicebus.codec import array, int32, symbol, timestamp
from tests.stand_ins.servicebus.entities import Queue
from tests.stand_ins.servicebus.errors import Condition, Refusal
from tests.stand_ins.servicebus.message import Message

SETTLE = "com.microsoft:update-disposition"
STATUS_CODES = {
    Condition.UNAUTHORIZED: 401,
    Condition.NOT_FOUND: 404,
    Condition.LOCK_LOST: 410,
    Condition.NOT_IMPLEMENTED: 501,
    Condition.SERVER_BUSY: 503,
}


def put_token(request: Message, roles: set[Role], revoked: set[str]) -> Message:
    """Add the token's role to `roles`. This node alone spells its status with hyphens."""
    role = signer(request.value)
    if role is None or role in revoked:
        status, description = 401, "InvalidSignature"
    else:
        roles.add(role)
        status, description = 202, "Accepted"
    return Message.reply_to(request, {"status-code": int32(status), "status-description": description})


def operate(request: Message, queue: Queue) -> Message:
    operation = request.properties["operation"]
    if operation not in OPERATIONS:
        raise Refusal(Condition.NOT_IMPLEMENTED, f"The stand-in has no {operation}.")
    result = OPERATIONS[operation](queue, request.value)
    return Message.reply_to(request, {"statusCode": int32(200), "statusDescription": "OK"}, result)


def refuse(request: Message, refusal: Refusal) -> Message:
    status = {
        "statusCode": int32(STATUS_CODES.get(refusal.condition, 400)),
        "statusDescription": str(refusal),
        "errorCondition": symbol(refusal.condition),
    }
    return Message.reply_to(request, status)


def _renew_locks(queue: Queue, arguments: dict[str, Any]) -> dict[str, Any]:
    return {"expirations": array([timestamp(queue.renew(token)) for token in arguments["lock-tokens"]])}


def _peek(queue: Queue, arguments: dict[str, Any]) -> dict[str, Any]:
    entries = [each for each in queue.entries() if each.sequence_number >= arguments["from-sequence-number"]]
    return {"messages": [{"message": each.encode()} for each in entries[: arguments["message-count"]]]}


def _settle(queue: Queue, arguments: dict[str, Any]) -> None:
    for token in arguments["lock-tokens"]:
        match arguments["disposition-status"]:
            case "completed":
                queue.complete(token)
            case "abandoned":
                queue.abandon(token)
            case "suspended":
                reason, description = map(arguments.get, ["deadletter-reason", "deadletter-description"])
                queue.dead_letter(token, reason, description)
            case other:
                raise Refusal(Condition.NOT_IMPLEMENTED, f"The stand-in cannot mark a message {other}.")


OPERATIONS = {
    "com.microsoft:renew-lock": _renew_locks,
    "com.microsoft:peek-message": _peek,
    SETTLE: _settle,
}
