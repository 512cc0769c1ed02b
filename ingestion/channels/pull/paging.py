"""From one page to the next, until the source says that there are no more."""

from collections.abc import Container, Iterator
from contextlib import closing
from http import HTTPStatus
from typing import NamedTuple

from bunkerflow.contract.jsontext import Document
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.http.client import Client
from ingestion.channels.pull.replies import pages
from ingestion.channels.pull.replies.pages import Page
from ingestion.channels.pull.tally import Tally
from ingestion.config.pull import CursorPaging, LinkHeaderPaging, NextUrlPaging, NumberedPaging, OffsetPaging, Pull

_MOST_FRUITLESS_PAGES = 1000
_PAST_THE_END = {404, 416}
"""How many servers answer a page number or an offset beyond their last row."""
_NO_PAGE_ZERO = {400, 404, 416, 422}


class Visit(NamedTuple):
    number: int
    page: Page
    records: list[Document]
    """Those of the page that are to be stored."""
    is_last: bool
    is_second_look: bool = False
    has_changed: bool = False
    """Since the first look."""


def walk(client: Client, settings: Pull, url: str, *, looks_twice: bool) -> Iterator[Visit]:
    """Raises `PullError` rather than end early or never.

    Where pages are counted off, a row that leaves an earlier page pulls an unread one back across the boundary.
    `looks_twice` finds that row, by reading each such page again after the one that follows it.
    """
    with closing(Tally(settings)) as tally:
        yield from _Walk(client, settings, tally).visits(url, looks_twice)


class _Walk:
    def __init__(self, client: Client, settings: Pull, tally: Tally) -> None:
        self._client, self._settings, self._tally = client, settings, tally
        self._paging = paging = settings.paging
        self._ends_with = paging and paging.ends_with
        self._counted = paging if isinstance(paging, OffsetPaging | NumberedPaging) else None
        self._past_the_end = {self._ends_with, *(_PAST_THE_END if self._counted else ())}
        self._page_zero: Page | None = None
        self._doubt = ""
        self._visited: set[str] = set()
        self._fruitless = 0

    def visits(self, url: str, looks_twice: bool) -> Iterator[Visit]:
        url, page = self._first(url)
        number, before = 1, None
        given_early = {record.raw for record in page.records} if page is self._page_zero else set()
        while True:
            repeats = before is not None and bool(page.records) and page.digest == before.digest
            if repeats and before is self._page_zero:  # the source counts from 1, and took the 0 for a 1
                number, before, repeats = 1, None, False
            elif not repeats:
                self._tally.add(page)
            is_known = repeats and self._ends_with == "repeat"
            records = [each for each in page.records if page is self._page_zero or each.raw not in given_early]
            visit = Visit(number, page, [] if is_known else records, is_last=False)
            try:
                following = self._following(url, visit, before, repeats)
            except PullError:
                yield visit  # its records are sound all the same
                raise

            # A source that has gone away answers 404 too, but then also for the page before.
            may_be_away = page.reply.status >= HTTPStatus.BAD_REQUEST
            if before and (may_be_away or (looks_twice and _is_counted_off(before.reply.url, url))):
                yield visit
                again = self._get(before.reply.url)
                has_changed = again.digest != before.digest
                yield Visit(number - 1, again, again.records if has_changed else [], not following, True, has_changed)
            else:
                yield visit._replace(is_last=not following)
            if not following:
                return
            number, before, url, page = number + 1, page, following, self._get_further(following)

    def _get_further(self, url: str) -> Page:
        try:
            return self._get(url, self._past_the_end)
        except PullError as error:
            if self._counted and error.status == HTTPStatus.BAD_REQUEST:
                raise PullError(f"{error} If this is how the source ends, set paging.ends_with = 400.") from None
            raise

    def _get(self, url: str, tolerated: Container[object] = ()) -> Page:
        return pages.parse(self._client.get(url, tolerated), self._settings, self._client.excerpt)

    def _first(self, url: str) -> tuple[str, Page]:
        match paging := self._paging:
            case OffsetPaging():
                url = urls.with_param(urls.with_param(url, paging.limit_param, paging.limit), paging.param, 0)
            case NumberedPaging(first=None):
                return self._first_by_trial(*(urls.with_param(url, paging.param, number) for number in (0, 1)))
            case NumberedPaging():
                url = urls.with_param(url, paging.param, paging.first)
        return url, self._get(url)

    def _first_by_trial(self, zero: str, one: str) -> tuple[str, Page]:
        """Finds out whether the first page is 0 or 1.

        A source that counts from 1 refuses page 0, leaves it empty, or fills it with rows of its other pages.
        """
        reply = self._client.get(zero, {*_NO_PAGE_ZERO, HTTPStatus.INTERNAL_SERVER_ERROR})
        try:
            page = pages.parse(reply, self._settings, self._client.excerpt)
        except PullError as error:
            self._doubt = str(error)
            return one, self._get(one)
        if page.records:
            self._page_zero = page
            return zero, page
        if reply.status == HTTPStatus.INTERNAL_SERVER_ERROR:
            self._doubt = f"It answered HTTP {reply.status_name}."
        if reply.status >= HTTPStatus.BAD_REQUEST:
            return one, self._get(one)
        first = self._get(one, self._past_the_end)
        return one, first if first.has_list else page

    def _following(self, url: str, visit: Visit, before: Page | None, repeats: bool) -> str:
        """Returns the next page's address. Blank only if nothing suggests that there is more."""
        page = visit.page
        following = "" if page.signs.says_last else self._next_url(url, page)
        is_declared = self._ends_with in {
            page.reply.status,
            "repeat" if repeats or following == url else 0,
            0 if page.records else "empty",
        }
        if repeats and self._counted and not is_declared:
            raise PullError(
                f"Page {visit.number} repeats page {visit.number - 1}. Does the source know the parameter "
                f'{self._counted.param}? If this is how it ends, set paging.ends_with = "repeat".'
            )
        if following and not is_declared:
            self._check_progress(url, following, visit, repeats)
            return following
        self._tally.refuse_early_end(page, before, is_declared=is_declared)
        if self._doubt and not self._tally.has_total:
            raise PullError(f"Page 0 cannot be read. If the source counts from 1, set paging.first = 1. {self._doubt}")
        return ""

    def _next_url(self, url: str, page: Page) -> str:
        """Builds the next address by the source's style of paging.

        A short page is not the last: a server may cap the size that it was asked for.
        """
        match paging := self._paging:
            case OffsetPaging() | NumberedPaging() if page.records:
                step = len(page.records) if isinstance(paging, OffsetPaging) else 1
                return urls.with_param(url, paging.param, int(urls.params(url)[paging.param]) + step)
            case CursorPaging() if cursor := _text_at(paging.path, page):
                return urls.with_param(url, paging.param, cursor)
            case NextUrlPaging() if link := _text_at(paging.path, page):
                return urls.follow(page.reply.url, link, "The next link")
            case LinkHeaderPaging() if link := page.reply.next_link:
                return urls.follow(page.reply.url, link, "The next link")
        return ""

    def _check_progress(self, url: str, following: str, visit: Visit, repeats: bool) -> None:
        self._visited.add(url)
        self._fruitless = self._fruitless + 1 if repeats or not visit.page.records else 0
        if following in self._visited:
            raise PullError(
                f"Page {visit.number} repeats an earlier cursor or next link, so the paging would never end. "
                'If the source ends by giving the same one again, set paging.ends_with = "repeat".'
            )
        if self._fruitless >= _MOST_FRUITLESS_PAGES:
            raise PullError(
                f"{self._fruitless:,} pages in a row were empty or repeats, so the paging may never end. "
                "If such a page is how the source ends, set paging.ends_with."
            )


def _text_at(path: str, page: Page) -> str:
    value = page.find(path) or ""
    if not isinstance(value, str):
        raise PullError(f"The reply holds neither text nor a number at {path}. Check paging.path.")
    return value


def _is_counted_off(url: str, following: str) -> bool:
    """Whether a number tells the two pages apart. A next link or a cursor is often just an offset."""
    earlier = urls.params(url)
    return any(value.isdecimal() and value != earlier.get(name) for name, value in urls.params(following).items())
