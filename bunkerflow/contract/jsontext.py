"""JSON that keeps every digit, and that refuses what has two readings."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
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
    try:
        value = _decoder.decode(_text(raw))
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise JsonError(_TOO_DEEP) from None
    return Document(value, raw, _flaw(value, raw))


def parse_array(raw: bytes) -> Iterator[Document]:
    """Each item of an array as a document of its own, so that one item's flaw spares the others."""
    scanner = Scanner(_text(raw))
    if scanner.peek() != "[":
        raise scanner.error("Expecting an array")
    yield from map(parse, scanner.items())
    if scanner.peek():
        raise scanner.error("Extra data")


def raw_items(raw: bytes, route: Sequence[str | int]) -> list[bytes]:
    """Gives the bytes of each item of the array that some names and indexes lead to. The array must be there."""
    scanner = Scanner(_text(raw))
    for step in route:
        for key in scanner.names() if scanner.peek() == "{" else scanner.indexes():
            if str(key) == str(step):
                break
            scanner.value()
    return list(scanner.items())


class Scanner:
    """Steps through JSON text, and cuts values out of it as their bytes. The library finds where each ends."""

    _space = re.compile(r"[ \t\r\n]*")
    _find_end = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def peek(self) -> str:
        """Gives the next character that is not a space, or "" at the end."""
        self._at = self._space.match(self._text, self._at).end()  # type: ignore[union-attr]  # it matches anywhere
        return self._text[self._at : self._at + 1]

    def value(self) -> bytes:
        """Reads the next value."""
        self.peek()
        try:
            end = self._end()
        except json.JSONDecodeError as error:
            self._at = error.pos
            raise self.error(error.msg.removesuffix(" at")) from None
        except RecursionError:
            raise self._too_deep() from None
        raw, self._at = self._bytes(end), end
        return raw

    def items(self) -> Iterator[bytes]:
        """Reads an array."""
        return (self.value() for _ in self.indexes())

    def indexes(self, opening: str = "[", closing: str = "]") -> Iterator[int]:
        """Stops before each item of an array, which the caller must then read."""
        self._expect(opening)
        if self.peek() == closing:
            self._expect(closing)
            return
        for index in count():
            yield index
            if self._expect("," + closing) == closing:
                return

    def names(self) -> Iterator[str]:
        """Stops before each value of an object, which the caller must then read."""
        for _ in self.indexes("{", "}"):
            if self.peek() != '"':
                raise self.error("Expecting a name in double quotes")
            name = json.loads(_text(self.value()), strict=False)
            self._expect(":")
            yield name

    def error(self, reason: str) -> Exception:
        return _syntax_error(json.JSONDecodeError(reason, self._text, self._at))

    def _too_deep(self) -> Exception:
        return JsonError(_TOO_DEEP)

    def _expect(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise self.error(f"Expecting {' or '.join(map(repr, marks))}")
        self._at += 1
        return mark

    def _end(self) -> int:
        return self._find_end(self._text, self._at)[1]

    def _bytes(self, end: int) -> bytes:
        return self._text[self._at : end].encode("utf-8", "surrogateescape")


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


def _syntax_error(error: json.JSONDecodeError) -> JsonError:
    message = f"Not valid JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}."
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
