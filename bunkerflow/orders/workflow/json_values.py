"""Payloads and events: JSON that is judged whole, and compared by value."""

import json
from decimal import Decimal, InvalidOperation
from hashlib import sha256
from typing import Any, NoReturn

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem


def read(raw: bytes) -> Any:
    """Parses JSON. Raises `JsonError` also for NaN and broken UTF-8, which `jsontext` leaves to a trade's rules."""
    value = jsontext.loads(raw)
    try:
        json.loads(raw.decode("utf-8-sig"), parse_constant=_refuse_constant, parse_int=str, parse_float=str)
    except UnicodeDecodeError as error:
        _refuse(f"byte {error.start + 1} is not UTF-8")
    return value


def digest(value: Any) -> str:
    """Hashes a value. The order of names, white space, escapes and a number's spelling do not count."""
    return sha256(_canonical(value).encode()).hexdigest()


def holds_nul(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(holds_nul, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(holds_nul, value))
    return isinstance(value, str) and "\0" in value


def _canonical(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{_canonical(value[name])}" for name in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, jsontext.Number | Decimal | int) and not isinstance(value, bool):
        return _canonical_number(str(value))
    return json.dumps(value)


def _canonical_number(text: str) -> str:
    """Spells a number in one way. `Decimal.normalize` would round it to 28 digits."""
    try:
        mantissa, _, exponent = f"{Decimal(text):e}".partition("e")
    except InvalidOperation:  # an exponent beyond any use
        return text
    mantissa = mantissa.rstrip("0").rstrip(".")
    return f"{mantissa}e{exponent}" if mantissa.strip("-") else "0"


def _refuse_constant(name: str) -> NoReturn:
    _refuse(f"{name} is not a JSON value")


def _refuse(reason: str) -> NoReturn:
    raise jsontext.JsonError(Problem("", "invalid_json", f"Not valid JSON: {reason}."))
