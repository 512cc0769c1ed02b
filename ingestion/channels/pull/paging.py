"""From one page to the next, until the source says that there are no more."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from ingestion.causes import printable
from ingestion.channels.pull import pages, urls
from ingestion.channels.pull.client import Client
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.pages import Page
from ingestion.config.pull import (
    CursorPaging,
    LinkHeaderPaging,
    NextUrlPaging,
    NumberedPaging,
    OffsetPaging,
    Paging,
    Pull,
)
from ingestion.pipeline.names import name_key

_MOST_FRUITLESS_PAGES = 1000
_ODATA_NEXT_LINKS = ["$['@odata.nextLink']", "$['odata.nextLink']", "$.d['__next']"]
_HOLDERS_OF_PAGING = ["$", "$.meta", "$.links", "$.paging", "$.pagination"]
_NAMES_FOR_MORE = {"next", "nextlink", "nexturl", "nextpage", "nextcursor", "nextpagetoken", "hasmore"}
_NO_MORE = (False, "", "0", "-1", "false")


class Visit(NamedTuple):
    number: int
    page: Page
    is_last: bool
    is_second_look: bool = False
    has_changed: bool = False
    """Since the first look."""


def walk(client: Client, settings: Pull, url: str, *, looks_twice: bool) -> Iterator[Visit]:
    """Raises `PullError` rather than end early or never.

    Where pages are counted off, a row that leaves an earlier page pulls an unread one back across the boundary.
    `looks_twice` finds that row, by reading each such page again after the one that follows it.
    """
    url, before = _first_url(settings.paging, url), None
    visited, fruitless = {url}, 0
    is_numbered = isinstance(settings.paging, OffsetPaging | NumberedPaging)
    for number in count(1):
        page = pages.parse(client.get(url, pages.PAST_THE_END if before and is_numbered else ()), settings.records)
        repeats = before is not None and page.digest == before.digest
        if repeats and isinstance(settings.paging, OffsetPaging | NumberedPaging):
            raise PullError(
                f"Page {number} repeats page {number - 1}. Does the source know the parameter {settings.paging.param}?"
            )
        fruitless = fruitless + 1 if repeats or not page.records else 0
        try:
            following = _next_url(settings.paging, url, page)
            if number == 1 and not following:
                _refuse_hint_of_more(settings.paging, page)
            _check_progress(number, following in visited, fruitless if following else 0)
        except PullError:
            yield Visit(number, page, is_last=False)  # its records are sound all the same
            raise

        # A source that has gone away answers 404 too, but then also for the page before.
        may_be_away = page.reply.status in pages.PAST_THE_END
        if before and (may_be_away or (looks_twice and _is_counted_off(before.reply.url, url))):
            yield Visit(number, page, is_last=False)
            again = pages.parse(client.get(before.reply.url), settings.records)
            yield Visit(
                number - 1, again, not following, is_second_look=True, has_changed=again.digest != before.digest
            )
        else:
            yield Visit(number, page, is_last=not following)
        if not following:
            return
        url, before = following, page
        visited.add(url)


def _first_url(paging: Paging | None, url: str) -> str:
    match paging:
        case OffsetPaging():
            return urls.with_param(urls.with_param(url, paging.limit_param, paging.limit), paging.param, 0)
        case NumberedPaging():
            return urls.with_param(url, paging.param, paging.first)
    return url


def _next_url(paging: Paging | None, url: str, page: Page) -> str:
    """Blank after the last page. A short page is not the last: a server may cap the size that it was asked for."""
    match paging:
        case OffsetPaging() | NumberedPaging():
            step = len(page.records) if isinstance(paging, OffsetPaging) else 1
            position = int(urls.params(url)[paging.param]) + step
            return urls.with_param(url, paging.param, position) if page.records else ""
        case CursorPaging() if cursor := _text_at(paging.path, page):
            return urls.with_param(url, paging.param, cursor)
        case NextUrlPaging() if link := _text_at(paging.path, page):
            return urls.follow(page.reply.url, link, "The next link")
        case LinkHeaderPaging() if link := page.reply.next_link:
            return urls.follow(page.reply.url, link, "The next link")
    _refuse_unfollowed_link(page)
    return ""


def _text_at(path: str, page: Page) -> str:
    value = page.find(path) or ""
    if not isinstance(value, str):
        raise PullError(f"The reply holds neither text nor a number at {path}. Check paging.path.")
    return value


def _refuse_unfollowed_link(page: Page) -> None:
    """Forgotten paging would otherwise pass for a small source."""
    fixes = [f'kind = "next_url", path = "{path}"' for path in _ODATA_NEXT_LINKS if page.find(path)]
    if page.reply.next_link:
        fixes.append('kind = "link_header"')
    if fixes:
        raise PullError(f"The reply has a next page that paging does not follow. Set paging = {{ {fixes[0]} }}.")


def _refuse_hint_of_more(paging: Paging | None, page: Page) -> None:
    """A misspelt path would otherwise end every run at its first page."""
    if not page.records or (isinstance(paging, CursorPaging | NextUrlPaging) and page.has(paging.path)):
        return
    for holder in _HOLDERS_OF_PAGING:
        members = page.find(holder)
        for name, value in members.items() if isinstance(members, dict) else ():
            if name_key(name) in _NAMES_FOR_MORE and isinstance(value, str | bool) and value not in _NO_MORE:
                raise PullError(f"The reply tells of a next page at {holder}.{printable(name)}. Check paging.")


def _check_progress(number: int, leads_back: bool, fruitless: int) -> None:
    if leads_back:
        raise PullError(f"Page {number} repeats an earlier cursor or next link, so the paging would never end.")
    if fruitless >= _MOST_FRUITLESS_PAGES:
        raise PullError(f"{fruitless:,} pages in a row were empty or repeats, so the paging may never end.")


def _is_counted_off(url: str, following: str) -> bool:
    """Whether a number tells the two pages apart. A next link or a cursor is often just an offset."""
    earlier = urls.params(url)
    return any(value.isdecimal() and value != earlier.get(name) for name, value in urls.params(following).items())
