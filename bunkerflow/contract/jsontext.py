"""JSON that keeps every digit, and that refuses what has two readings."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from bunkerflow.contract.problems import Problem, quote

MAX_NESTING = 32
_TOO_DEEP = Problem("", "nesting_too_deep", f"The JSON is nested more than {MAX_NESTING} levels deep.")


class Number(str):
    """A JSON number, digit for digit as it was written."""

    __slots__ = ()


class JsonError(ValueError):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


class Document(NamedTuple):
    """A JSON value with the bytes it came from.

    With a `flaw` the value must not be acted on. It then lacks every repeated name, and serves only to
    tell whose record was refused.
    """

    value: Any
    raw: bytes
    flaw: Problem | None


class _RepeatedNames(dict[str, Any]):
    repeated: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    uses = Counter(name for name, _ in pairs)
    flawed = _RepeatedNames((name, value) for name, value in pairs if uses[name] == 1)
    flawed.repeated = uses.most_common(1)[0][0]
    return flawed


# NaN and Infinity become text, so that they spoil the one field that holds them.
_decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=Number, parse_int=Number, parse_constant=str)
_decode_flat = msgspec.json.Decoder(dict[str, str]).decode
_space = re.compile(r"[ \t\r\n]*")


def loads(raw: bytes) -> Any:
    """The value of a sound document. Raises `JsonError` for any other."""
    document = parse(raw)
    if document.flaw:
        raise JsonError(document.flaw)
    return document.value


def parse(raw: bytes) -> Document:
    """Raises `JsonError` only if no value can be made out at all.

    Bytes that are not UTF-8 become lone surrogates, which the rule for text then refuses by field.
    """
    # Most records are flat objects of text. Four quotes to a member then prove that no name is repeated.
    try:
        if len(flat := _decode_flat(raw)) * 4 == raw.count(b'"'):
            return Document(flat, raw, None)
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    text = _text(raw)
    value, end = _value_at(text, _skip_space(text, 0))
    _expect_end(text, end)
    return Document(value, raw, _flaw(value, raw))


def parse_array(raw: bytes) -> Iterator[Document]:
    """Each item of an array as a document of its own, so that one item's flaw spares the others."""
    text = _text(raw)
    at = _skip_space(text, 0)
    if not text.startswith("[", at):
        raise _syntax_error("Expecting an array", text, at)
    at = _skip_space(text, at + 1)
    more = not text.startswith("]", at)
    while more:
        value, end = _value_at(text, at)
        item = text[at:end].encode("utf-8", "surrogateescape")
        yield Document(value, item, _flaw(value, item))
        at = _skip_space(text, end)
        if more := text.startswith(",", at):
            at = _skip_space(text, at + 1)
        elif not text.startswith("]", at):
            raise _syntax_error("Expecting ',' or ']'", text, at)
    _expect_end(text, at + 1)


def flaw_of(value: Any, depth: int = 1) -> Problem | None:
    """Why a parsed value, or a part of one, must be refused."""
    if isinstance(value, _RepeatedNames):
        return Problem("", "repeated_name", f"The name {quote(value.repeated)} appears twice in one object.")
    if not isinstance(value, dict | list):
        return None
    if depth > MAX_NESTING:
        return _TOO_DEEP
    for member in value.values() if isinstance(value, dict) else value:
        if isinstance(member, dict | list) and (flaw := flaw_of(member, depth + 1)):
            return flaw
    return None


def _flaw(value: Any, raw: bytes) -> Problem | None:
    is_flat = type(value) is dict and raw.count(b"{") == 1 and b"[" not in raw
    return None if is_flat else flaw_of(value)


def _text(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def _skip_space(text: str, at: int) -> int:
    return _space.match(text, at).end()  # type: ignore[union-attr]  # the pattern matches anywhere


def _value_at(text: str, at: int) -> tuple[Any, int]:
    try:
        return _decoder.raw_decode(text, at)
    except json.JSONDecodeError as error:
        raise _syntax_error(error.msg.removesuffix(" at"), text, error.pos) from None
    except RecursionError:
        raise JsonError(_TOO_DEEP) from None


def _expect_end(text: str, at: int) -> None:
    if at < len(text) and (at := _skip_space(text, at)) < len(text):
        raise _syntax_error("Extra data", text, at)


def _syntax_error(reason: str, text: str, at: int) -> JsonError:
    place = json.JSONDecodeError(reason, text, at)
    message = f"Not valid JSON: {reason} at line {place.lineno}, column {place.colno}."
    return JsonError(Problem("", "invalid_json", message))


def _encode_other(value: Any) -> Any:
    if isinstance(value, Number):
        return msgspec.Raw(str(value))
    if isinstance(value, str):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")


_encoder = msgspec.json.Encoder(enc_hook=_encode_other, decimal_format="number")


def dumps(value: Any) -> bytes:
    """One line of JSON. Decimals and `Number`s keep their digits. Times are the caller's to format."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        return _dumps_escaping_surrogates(value)


def _dumps_escaping_surrogates(value: Any) -> bytes:
    if isinstance(value, dict):
        return b"{%s}" % b",".join(dumps(name) + b":" + dumps(member) for name, member in value.items())
    if isinstance(value, list | tuple):
        return b"[%s]" % b",".join(map(dumps, value))
    return json.dumps(value).encode()
