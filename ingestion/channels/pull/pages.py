"""The records in one reply, each with the bytes that it came as."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count, islice
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import quote
from ingestion.channels.pull import urls
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.wire import Reply
from ingestion.pipeline.names import compile_path

PAST_THE_END = (404, 416)
"""How many servers answer a page number or an offset beyond their last row."""

_NO_CONTENT = 204
_MOST_NAMES_SHOWN = 10
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:\ufeff]*")
_skipper = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len)


@dataclass
class Page:
    reply: Reply
    body: Any
    records: list[jsontext.Document]

    def find(self, path: str) -> Any:
        match = _match(path, self.body)
        return match and match.obj

    def has(self, path: str) -> bool:
        return _match(path, self.body) is not None

    @cached_property
    def digest(self) -> bytes:
        return blake2b(b"\n".join(record.raw for record in self.records)).digest()


def parse(reply: Reply, path: str) -> Page:
    """A flaw within a record is that record's. Any other stops the run, since it may hide a page."""
    if reply.status in (_NO_CONTENT, *PAST_THE_END):
        return Page(reply, None, [])
    place = urls.shown(reply.url)
    if _MARKUP.match(reply.body):
        raise PullError(f"{place} sent HTML or XML instead of JSON, perhaps a login page. Check url and auth.")
    try:
        document = jsontext.parse(reply.body)
    except jsontext.JsonError as error:
        raise PullError(f"The reply of {place} cannot be read. {error}") from None

    body, flaw = document.value, document.flaw
    match = _match(path, body)
    if match is None or not isinstance(match.obj, list | None):
        cause = flaw.message if flaw else _contents(body)
        raise PullError(f"The reply of {place} has no list of records at {path}. {cause}")
    values = match.obj or []
    if flaw and (outside := _flaw_around(values, body)):
        raise PullError(f"The reply of {place} cannot be read. {outside}")
    raws = _raw_items(reply.body, match.parts) if values else []
    records = [
        jsontext.Document(value, raw, flaw and jsontext.flaw_of(value)) for value, raw in zip(values, raws, strict=True)
    ]
    return Page(reply, body, records)


def _match(path: str, body: Any) -> Any:
    return compile_path(path).match(body) if isinstance(body, dict | list) else None


def _flaw_around(values: list[Any], body: Any) -> str:
    kept = values.copy()
    values.clear()
    flaw = jsontext.flaw_of(body)
    values += kept
    return flaw.message if flaw else ""


def _contents(body: Any) -> str:
    if isinstance(body, list):
        return "The body itself is a list: leave records out."
    if not isinstance(body, dict) or not body:
        return "It holds no list at all."
    names = ", ".join(map(quote, islice(body, _MOST_NAMES_SHOWN)))
    return f"Set records to the JSONPath of the list. The body's members are {names}."


def _raw_items(body: bytes, steps: Sequence[str | int]) -> list[bytes]:
    """The items of the list that the steps lead to, in JSON that is known to be valid."""
    text = body.decode("utf-8", "surrogateescape")
    at = _next_value(text, 0)
    for step in steps:
        at = next(start for key, start, _ in _members(text, at) if str(key) == str(step))
    return [text[start:end].encode("utf-8", "surrogateescape") for _, start, end in _members(text, at)]


def _members(text: str, at: int) -> Iterator[tuple[str | int, int, int]]:
    """The name or index, the start and the end of each value in the object or list that opens at `at`."""
    is_object, end = text[at] == "{", at + 1
    for key in count():
        start = _next_value(text, end)
        if text[start] in "]}":
            return
        if is_object:
            key, end = _skipper.raw_decode(text, start)
            start = _next_value(text, end)
        _, end = _skipper.raw_decode(text, start)
        yield key, start, end


def _next_value(text: str, at: int) -> int:
    return _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]  # the pattern matches anywhere
