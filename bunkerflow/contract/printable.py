"""A sender's bytes and values as text that any page or reply can hold."""

import re
from typing import Any

from bunkerflow.contract import jsontext

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def of_bytes(raw: bytes) -> str:
    return raw.decode("utf-8", "backslashreplace").replace("\0", "\\x00")


def of_value(value: Any) -> str:
    """On one line, with control characters and broken Unicode as escapes."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else jsontext.dumps(value).decode()
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
