"""What documents write around an amount: an order's range, and an invoice's sign."""

import re
from typing import Any

from ingestion.values.text import MAX_LENGTH

_NUMBER = r"\d(?:[\d.,'\u2019\s]*\d)?"
_RANGE = re.compile(
    rf"({_NUMBER}) ?([^\W\d][\w/]*)? ?(?:[-\u2010-\u2014]| to ) ?({_NUMBER})( ?[^\W\d].*)?", re.IGNORECASE
)
_NEGATIVES = [
    re.compile(pattern)
    for pattern in (
        r"([^\d(\u2212-]*)[-\u2212] ?([^\u2212-]*\d.*)",
        r"([^\d(\u2212-]*)\(([^\u2212-]*\d[^\u2212-]*)\)([^\d]*)",
        r"([^(\u2212-]*\d) ?(?:[-\u2212]|CR\b|Cr\b)([^\d]*)",
    )
]


def ends(value: Any) -> tuple[str, str] | None:
    """The two ends of a range such as `500-600 MT`, each with its unit. None for anything else."""
    if type(value) is str and len(value) <= MAX_LENGTH and (parts := _RANGE.fullmatch(value.strip())):
        least, own_unit, most, unit = parts.groups("")
        return f"{least} {own_unit or unit.strip()}".strip(), most + unit
    return None


def unsigned(value: Any) -> tuple[Any, bool]:
    """The amount without its minus, brackets or CR, and whether it had one."""
    if isinstance(value, str) and len(value) <= MAX_LENGTH:
        for form in _NEGATIVES:
            if parts := form.fullmatch(value.strip()):
                return type(value)("".join(parts.groups())), not is_zero(value)
    return value, False


def is_zero(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\D*0[0.,]*\D*", value[:MAX_LENGTH]))
