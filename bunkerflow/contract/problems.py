"""One cause of a rejection or a warning, as replies and dead letters list it."""

import msgspec

_QUOTED_LENGTH = 60


class Problem(msgspec.Struct, frozen=True):
    field: str
    code: str
    message: str


def quote(text: str) -> str:
    """A sender's value for use in a message: short, on one line, and storable whatever it holds."""
    shortened = text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…"
    return repr(shortened)
