"""One reply as a page: its records, each with the bytes that it came as, and what it says of itself."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from http import HTTPStatus
from itertools import islice
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import quote
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.http.wire import Reply
from ingestion.channels.pull.replies import members, self_report
from ingestion.channels.pull.replies.self_report import Signs
from ingestion.config.pull import Pull
from ingestion.pipeline.preview.causes import printable
from ingestion.values.names import compile_path

_WITH_RECORDS = (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION, HTTPStatus.PARTIAL_CONTENT)
_MOST_NAMES_SHOWN = 10
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")


@dataclass
class Page:
    reply: Reply
    signs: Signs
    body: Any = None
    wrapper: Any = None
    """The body without its list."""
    records: list[jsontext.Document] = field(default_factory=list)
    has_list: bool = False

    def find(self, path: str) -> Any:
        match = _match(path, self.body)
        return match and match.obj

    @cached_property
    def digest(self) -> bytes:
        return blake2b(b"\n".join(record.raw for record in self.records)).digest()


def parse(reply: Reply, settings: Pull, excerpt: Callable[[str], str]) -> Page:
    """Reads a reply as a page.

    A flaw within a record is that record's. Any other raises `PullError`, since it may hide a page.

    A refusal that the caller has tolerated is a page with no list. `excerpt` makes the source's words fit to show.
    """
    place = urls.shown(reply.url)
    if reply.status >= HTTPStatus.BAD_REQUEST:
        return Page(reply, Signs())
    if reply.status == HTTPStatus.NO_CONTENT:
        return Page(reply, self_report.read(members.read(reply, None, (), settings.ignore)))
    if reply.status not in _WITH_RECORDS:
        raise PullError(f"{place} answered HTTP {reply.status_name}, which is no finished list of records.")

    body, _, flaw = _document(reply)
    match = _match(settings.records, body)
    is_found = match is not None and isinstance(match.obj, list | None)
    route, values = (match.parts, match.obj or []) if is_found else ((), [])
    wrapper = _without(body, route) if is_found else body
    if flaw and (outside := jsontext.flaw_of(wrapper)):
        raise PullError(f"The reply of {place} cannot be read. {outside.message}")

    told = self_report.read(members.read(reply, wrapper, route, settings.ignore))
    if error := told.error or _error_as_record(reply, values):
        at = printable(error.place[:200])
        raise PullError(
            f"The reply of {place} {'' if is_found else f'has no list of records at {settings.records}, and '}"
            f"tells of an error or an unfinished result at {at}: {excerpt(jsontext.dumps(error.value).decode())}. "
            f'If that means something else, add "{at}" to the pull\'s ignore.'
        )
    if not is_found:
        raise PullError(f"The reply of {place} has no list of records at {settings.records}. {_contents(body)}")
    try:
        raws = jsontext.raw_items(reply.body, route) if values else []
    except jsontext.JsonError:
        raise PullError(f"The reply of {place} cannot be read. It is nested too deeply.") from None
    records = [
        jsontext.Document(value, raw, flaw and jsontext.flaw_of(value)) for value, raw in zip(values, raws, strict=True)
    ]
    return Page(reply, told, body, wrapper, records, has_list=match.obj is not None)


def _document(reply: Reply) -> jsontext.Document:
    place = urls.shown(reply.url)
    if _MARKUP.match(reply.body):
        raise PullError(f"{place} sent HTML or XML instead of JSON, perhaps a login page. Check url and auth.")
    try:
        return jsontext.parse(reply.body)
    except jsontext.JsonError as error:
        raise PullError(f"The reply of {place} cannot be read. {error}") from None


def _match(path: str, body: Any) -> Any:
    return compile_path(path).match(body) if isinstance(body, dict | list) else None


def _without(holder: Any, route: Sequence[str | int]) -> Any:
    """Returns a copy with None where the route ends."""
    if not route:
        return None
    rest = copy(holder)
    rest[route[0]] = _without(holder[route[0]], route[1:])
    return rest


def _error_as_record(reply: Reply, values: list[Any]) -> members.Member | None:
    """Finds an error that poses as the only record.

    Some APIs put their error in the list. Unlike a trade, it has no names but those that speak of a reply.
    """
    if len(values) != 1 or not isinstance(values[0], dict) or jsontext.flaw_of(values[0]):
        return None
    found = members.read(reply, values[0], (), ())
    is_all_about_the_reply = {f"$.{name}" for name in values[0]} <= {
        each.place for each in found if "id" not in each.words
    }
    return self_report.read(found).error if is_all_about_the_reply else None


def _contents(body: Any) -> str:
    if isinstance(body, list):
        return "The body itself is a list: leave records out."
    if not isinstance(body, dict) or not body:
        return "It holds no list at all."
    names = ", ".join(map(quote, islice(body, _MOST_NAMES_SHOWN)))
    return f"Set records to the JSONPath of the list. The body's members are {names}."
