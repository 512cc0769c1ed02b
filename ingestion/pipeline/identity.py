"""What names a trade: its source and its record id."""

import re
from collections.abc import Sequence
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.text import is_blank, read_text

_SOURCE_NAME = re.compile(r"[A-Za-z0-9._-]{1,64}")


def source_name(value: Any) -> str:
    if is_blank(value):
        raise BadValue("required", "The source's name is missing.")
    name = read_text(value, "invalid_source")
    if not _SOURCE_NAME.fullmatch(name):
        message = f"{quote(name)} cannot name a source: use 1 to 64 of a-z, 0-9, dot, underscore and hyphen."
        raise BadValue("invalid_source", message)
    return name.lower()


def record_id(value: Any) -> str:
    if is_blank(value):
        raise BadValue("required", "The record id is missing.")
    return read_text(value)


def composite_id(names: Sequence[str], parts: Sequence[Any]) -> str:
    """The parts joined with `|`. Escaping keeps ("a|b", "c") and ("a", "b|c") apart."""
    if missing := [name for name, part in zip(names, parts, strict=True) if is_blank(part)]:
        raise BadValue("required", f"The record id needs {' and '.join(missing)}.")
    if len(parts) == 1:
        return read_text(parts[0])
    return read_text("|".join(read_text(part).replace("\\", "\\\\").replace("|", "\\|") for part in parts))
