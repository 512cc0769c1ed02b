"""What a reply holds besides its records: the members of its wrapper, and its headers."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bunkerflow.contract import jsontext
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.http.wire import Reply
from ingestion.values.text import name_key

_FILLERS = """
    x wp ms odata sap sforce is has of in number num nb pagination paging query response ret job data list collection
    value available transfer
"""
_WORDS = """
    next continuation continue link url uri href path cursor token key marker bookmark offset start index id after
    locator evaluatedkey range more remaining exceeded
    last end stream done complete completed finished truncated partial incomplete timedout
    total count size found filtered page pages limit per max top
    record records result results item items row rows element elements entry entries hits objects trades deals
    error errors err errno fault exception success successful succeeded ok failed maintenance retry
    ack return status state code message messages msg description text detail details warning warnings
"""
_HOLDER = re.compile(r"meta|pag|info|link|cursor|result|response|header|status|nav|\bview")
_NAMESPACE = re.compile(r"^(?:@.*\.|\w+:)")
_RANGE = re.compile(r"(?!bytes)[^/]*/\s*(\d+)")


class Member(NamedTuple):
    place: str
    words: frozenset[str]
    """Of its name. A member is left out unless APIs use every word of its name to speak of a reply."""
    value: Any
    is_near: bool
    """Beside the records or in a holder such as `meta`, and not in some `account` or `rateLimit`."""


def read(reply: Reply, wrapper: Any, route: Sequence[str | int], ignored: Collection[str]) -> list[Member]:
    """Lists a reply's members. `route` leads to the list. Its own name may be part of others, as in `totalInvoices`."""
    fillers = {*_FILLERS.split(), *(name_key(step) for step in route[-1:] if isinstance(step, str))} - {*_WORDS.split()}
    word = re.compile("|".join(sorted(filter(None, {*_WORDS.split(), *fillers}), key=len, reverse=True)))
    asked = {(name_key(name), value) for name, value in urls.params(reply.url).items()}
    unwanted = set(map(name_key, ignored))
    members = []
    for place, name, value, is_near in [*_within(wrapper, "$", route, is_near=True), *_headers(reply)]:
        key = name_key(_NAMESPACE.sub("", name))
        words = set(word.findall(key)) if not word.sub("", key) else set()
        is_echo = isinstance(value, str) and (key, value) in asked and words <= {"count", "status", "state"}
        if words - fillers and not is_echo and not {name_key(name), name_key(place)} & unwanted:
            members.append(Member(place, frozenset(words - fillers), value, is_near))
    return members


def _within(
    holder: Any, place: str, route: Sequence[str | int], *, is_near: bool
) -> Iterator[tuple[str, str, Any, bool]]:
    if isinstance(holder, list):
        for index, item in enumerate(holder):
            if route and route[0] == index:
                yield from _within(item, f"{place}[{index}]", route[1:], is_near=is_near)
            elif len(route) == 1:
                yield from _within(item, f"{place}[{index}]", (), is_near=is_near)
            elif isinstance(item, dict) and "next" in (item.get("rel"), item.get("relation")):
                yield f"{place}[{index}]", "next", item.get("href", item.get("url", item.get("uri"))), is_near
    elif isinstance(holder, dict):
        for name, value in holder.items():
            inner = f"{place}.{name}" if re.fullmatch(r"[A-Za-z]\w*", name) else f"{place}[{name!r}]"
            if route and route[0] == name:
                yield from _within(value, inner, route[1:], is_near=is_near)
            else:
                yield inner, name, value, is_near
                yield from _within(value, inner, (), is_near=is_near and bool(_HOLDER.search(name.lower())))


def _headers(reply: Reply) -> Iterator[tuple[str, str, Any, bool]]:
    headers: Mapping[str, str] = reply.headers
    if reply.next_link:
        yield "Link", "next", reply.next_link, True
    if total := _RANGE.fullmatch(headers.get("Content-Range", "")):
        yield "Content-Range", "total", total[1], True
    for name, value in headers.items():
        if name.lower() != "warning":  # a cache's, not the source's
            yield name, name, value, True
        if value.startswith("{") and "pag" in name.lower():
            with suppress(jsontext.JsonError):
                yield from _within(jsontext.loads(value.encode()), name, (), is_near=True)
