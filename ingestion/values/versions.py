"""Source versions: whole numbers or times, which compare only with their own kind."""

from datetime import datetime

Version = int | datetime


def compare(one: Version | None, other: Version | None) -> int | None:
    """Negative, zero or positive as `one` is lower, the same or higher. None if they cannot be compared."""
    if one is None or type(one) is not type(other):
        return None
    return (one > other) - (one < other)  # type: ignore[operator]


def to_text(version: Version | None) -> str:
    if version is None:
        return ""
    return version.isoformat() if isinstance(version, datetime) else str(version)


def from_text(text: str) -> Version | None:
    if not text:
        return None
    return datetime.fromisoformat(text) if "T" in text else int(text)
