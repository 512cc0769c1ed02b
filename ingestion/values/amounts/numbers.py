"""Numbers as people in any country write them."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.text import read_text

_LARGEST_EXPONENT = 30
_GROUPERS = " \xa0\u2009\u202f'\u2019"
_OTHER_MARK = {".": ",", ",": "."}
# No mark, or one that cannot be grouping because it is not followed by exactly three digits.
_PLAIN = {
    declared: re.compile(rf"[0-9]{{1,15}}(?:[{marks}](?:[0-9]{{1,2}}|[0-9]{{4,15}}))?").fullmatch
    for declared, marks in [(None, ".,"), (".", "."), (",", ",")]
}
_NO_CENTS = re.compile(r"(?<=\d[.,])[-\u2013\u2014]{1,2}$")
_SCIENTIFIC = re.compile(r"\d[.,]\d+[Ee][-+]\d\d", re.ASCII)
_SIGNED = re.compile(r"([-+\u2212]?) ?(.*?) ?([-\u2212]?)")


def _grammar(mark: str) -> re.Pattern[str]:
    grouper = f"[{_OTHER_MARK[mark]}{_GROUPERS}]"
    grouped = rf"[1-9][0-9]{{0,2}}(?P<grouper>{grouper})[0-9]{{3}}(?:(?P=grouper)[0-9]{{3}})*"
    return re.compile(rf"(?P<whole>{grouped}|[0-9]*)(?:[{mark}](?P<fraction>[0-9]*))?")


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}


def plain(value: Any, declared_mark: str | None) -> Decimal | None:
    """The one reading of a number as most are written, at far less cost than `readings`. None for any other."""
    if isinstance(value, str) and _PLAIN[declared_mark](value):
        return Decimal(value.replace(",", "."))
    return None


def readings(value: Any, declared_mark: str | None) -> dict[str, Decimal]:
    """What the value can mean, by the decimal mark under which it means that. Never empty.

    Only a value such as `1,250` has two. The one that takes its mark as the decimal one comes first.
    """
    text = read_text(value, "invalid_number")
    if isinstance(value, Number) or _SCIENTIFIC.fullmatch(text):
        return {"": _json_number(text.replace(",", "."))}

    found: dict[str, Decimal] = {}
    leading, digits, trailing = _SIGNED.fullmatch(_NO_CENTS.sub("00", text)).groups()  # type: ignore[union-attr]
    sign = "-" if leading.strip("+") or trailing else ""
    for mark in declared_mark or (",." if "," in digits else ".,"):
        parts = _GRAMMARS[mark].fullmatch(digits)
        if parts and (parts["whole"] or parts["fraction"]) and not (leading and trailing):
            whole = parts["whole"].replace(parts["grouper"] or " ", "")
            found[mark] = Decimal(f"{sign}{whole or 0}.{parts['fraction'] or ''}")
    if not found:
        rule = f' with this source\'s decimal = "{declared_mark}"' if declared_mark else ""
        raise BadValue("invalid_number", f"{quote(text)} is not a number{rule}.")
    distinct = set(found.values())
    return {"": distinct.pop()} if len(found) > len(distinct) else found


def read_number(value: Any, declared_mark: str | None) -> Decimal:
    """For a density or a rate, where a single mark is always the decimal one."""
    return next(iter(readings(value, declared_mark).values()))


def _json_number(text: str) -> Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        number = None
    if number is None or not number.is_finite():
        raise BadValue("invalid_number", f"{quote(text)} is not a number.")
    if number and abs(number.adjusted()) > _LARGEST_EXPONENT:
        raise BadValue("out_of_range", f"{quote(text)} is far outside any range.")
    return number
