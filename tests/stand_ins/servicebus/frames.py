"""AMQP 1.0 frames (parts 2 and 5 of the specification). A field that nobody reads or sets is left out."""

import struct
from enum import IntEnum
from typing import Any

from tests.stand_ins.servicebus.codec import Described, Reader, encode

HEADER = struct.Struct(">IBBH")
MAX_FRAME_BYTES = 65_536

# The value of a `role` field.
SENDER, RECEIVER = False, True


class Performative(IntEnum):
    OPEN = 0x10
    BEGIN = 0x11
    ATTACH = 0x12
    FLOW = 0x13
    TRANSFER = 0x14
    DISPOSITION = 0x15
    DETACH = 0x16
    END = 0x17
    CLOSE = 0x18
    SASL_MECHANISMS = 0x40
    SASL_INIT = 0x41
    SASL_OUTCOME = 0x44


class Outcome(IntEnum):
    ACCEPTED = 0x24
    REJECTED = 0x25
    RELEASED = 0x26
    MODIFIED = 0x27


# Each performative's fields, in their order on the wire.
_FIELDS = {
    performative: names.split()
    for performative, names in {
        Performative.OPEN: "container_id hostname max_frame_size channel_max idle_timeout",
        Performative.BEGIN: "remote_channel next_outgoing_id incoming_window outgoing_window handle_max",
        Performative.ATTACH: "name handle role send_settle_mode receive_settle_mode source target unsettled "
        "incomplete_unsettled initial_delivery_count max_message_size offered desired properties",
        Performative.FLOW: "next_incoming_id incoming_window next_outgoing_id outgoing_window handle "
        "delivery_count link_credit available drain",
        Performative.TRANSFER: "handle delivery_id delivery_tag message_format settled more",
        Performative.DISPOSITION: "role first last settled state",
        Performative.DETACH: "handle closed error",
        Performative.END: "error",
        Performative.CLOSE: "error",
        Performative.SASL_MECHANISMS: "mechanisms",
        Performative.SASL_INIT: "mechanism",
        Performative.SASL_OUTCOME: "code",
    }.items()
}

Fields = dict[str, Any]


def pack(channel: int, performative: Performative, payload: bytes = b"", **fields: Any) -> bytes:
    body = encode(Described(performative, [fields.get(name) for name in _FIELDS[performative]])) + payload
    is_sasl = performative >= Performative.SASL_MECHANISMS
    return HEADER.pack(HEADER.size + len(body), HEADER.size // 4, is_sasl, channel) + body


def unpack(body: bytes) -> tuple[int, Fields, bytes]:
    """The performative, its fields (None where the peer sent none) and the payload after them."""
    reader = Reader(body)
    performative, values = reader.read()
    names = _FIELDS[performative]
    fields = dict.fromkeys(names) | dict(zip(names, values, strict=False))
    return performative, fields, body[reader.position :]
