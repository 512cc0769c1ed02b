"""Cuts a JSON list into the bytes of its items."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

_REFUSED_BY_MSGSPEC = re.compile(rb"NaN|Infinity|(?<=\\u)[dD]")


def raw_items(body: bytes, route: Sequence[str | int]) -> list[bytes]:
    """The items of the list that the route leads to, in a body that `jsontext` has parsed."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    masked = part = _masked(body)
    for step in route:
        holder: Any = msgspec.json.decode(part, type=dict[str, msgspec.Raw] | list[msgspec.Raw])
        part = bytes(holder[_masked(str(step).encode()).decode() if isinstance(holder, dict) else int(step)])
    items, end = [], masked.index(part) + part.index(b"[") + 1
    for item in msgspec.json.decode(part, type=list[msgspec.Raw]):
        start = masked.index(item, end)
        end = start + len(item)
        items.append(body[start:end])
    return items


def _masked(text: bytes) -> bytes:
    """NaN or broken Unicode spoils only its own record, so msgspec gets a stand-in of the same length."""
    readable = text.decode("utf-8", "surrogateescape").encode("utf-8", "replace")
    return _REFUSED_BY_MSGSPEC.sub(lambda found: b"1" * len(found[0]), readable)
