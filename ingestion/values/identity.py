"""What names a trade: its source, its record id, its reference and its counterparty."""

import re
from collections.abc import Sequence
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.placeholders import is_placeholder
from ingestion.values.text import is_blank, read_name, read_text, storable_text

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
    """Any id that a trade may be stored under. That of an arriving trade must pass `reference` too."""
    if is_blank(value):
        raise BadValue("required", "The record id is missing.")
    return storable_text(value)


def reference(value: Any) -> str:
    return _meant(read_text(value))


def counterparty(value: Any) -> str:
    name = read_name(value)
    if name.upper() in ("0", "FALSE", "TRUE"):
        raise BadValue("required", f"{quote(name)} is what a spreadsheet's formula gives for no name.")
    return _meant(name)


def composite_id(names: Sequence[str], parts: Sequence[Any]) -> str:
    """The parts joined with `|`. Escaping keeps ("a|b", "c") and ("a", "b|c") apart."""
    if missing := [name for name, part in zip(names, parts, strict=True) if is_blank(part)]:
        raise BadValue("required", f"The record id needs {' and '.join(missing)}.")
    if len(parts) == 1:
        return reference(parts[0])
    for text in map(read_text, parts):
        if not (len(text) == 2 and text.isalpha()):  # As a part, NA may well be a region, and DO a type of document.
            _meant(text)
    return read_text("|".join(read_text(part).replace("\\", "\\\\").replace("|", "\\|") for part in parts))


def _meant(text: str) -> str:
    if is_placeholder(text):
        raise BadValue("required", f"{quote(text)} stands for a value that is missing. Write the value out.")
    return text
