"""Holds what a run has read against what its source says there is."""

from hashlib import blake2b

from bunkerflow.database import scratch
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.replies.members import Member
from ingestion.channels.pull.replies.pages import Page
from ingestion.config.pull import Pull
from ingestion.pipeline.preview.causes import printable
from ingestion.values.text import name_key

_PARTIAL_CONTENT = 206
_PAGE_SIZE_PARAMS = {"limit", "top", "pagesize", "perpage", "maxresults"}


class Tally:
    """Counts the records of one reading of a source. Close it afterwards."""

    def __init__(self, settings: Pull) -> None:
        self._settings = settings
        self._seen = scratch.tables("CREATE TABLE seen (digest PRIMARY KEY) WITHOUT ROWID")
        self._records = self._pages = 0
        self._total: Member | None = None
        self._total_pages: Member | None = None

    @property
    def has_total(self) -> bool:
        """Whether the source has said how many records there are, by a name that cannot mean one page's."""
        total = self._total
        return total is not None and bool(total.words & {"total", "filtered"} or "odata" in total.place)

    def add(self, page: Page) -> None:
        """Counts a page's records.

        A record that an earlier page had does not count: in an unstable order, it has taken another's place.
        """
        digests = [[blake2b(record.raw, digest_size=16).digest()] for record in page.records]
        self._records += sum(
            not self._seen.execute("SELECT 1 FROM seen WHERE digest = ?", each).fetchone() for each in digests
        )
        self._seen.executemany("INSERT OR IGNORE INTO seen VALUES (?)", digests)
        self._pages += bool(page.records or page.signs.link or not self._pages)
        # Rows come and go during a run, so the lowest total stands. But past the end, many APIs give a total of 0.
        self._total = _lower(self._total, page.signs.total, may_fall=bool(page.records))
        self._total_pages = _lower(self._total_pages, page.signs.pages, may_fall=bool(page.records))

    def refuse_early_end(self, last: Page, before: Page | None, *, is_declared: bool) -> None:
        """Raises `PullError` on any sign of more. At an end that the source's settings declare, a link is none."""
        # A page that has no list, and no word on what follows, does not take back what the one before it said.
        signs = before.signs if before and not (last.has_list or last.signs.speaks_of_next) else last.signs
        is_past_total = self.has_total and not last.records and before is not None
        if signs.more:
            raise self._early_end(signs.more.place, "The source says that there is more", _paging_for(signs.link))
        if signs.link and not (signs.says_last or is_declared or (is_past_total and not self._shortfall())):
            raise self._early_end(signs.link.place, "The reply tells of a next page", _paging_for(signs.link))
        if error := self._shortfall():
            raise error
        if last.reply.status == _PARTIAL_CONTENT and not (self.has_total or signs.says_last):
            raise PullError("The last reply was HTTP 206 Partial Content, and gave no total. Check paging.")
        if before is None and last.records and not (self.has_total or self._total_pages or signs.speaks_of_next):
            self._refuse_lone_page(last)

    def close(self) -> None:
        self._seen.close()

    def _shortfall(self) -> PullError | None:
        total, pages = self._total, self._total_pages
        if total and total.value > self._records:
            return self._early_end(
                total.place, f"The run read {self._records:,} different records of the {total.value:,} counted"
            )
        # A `pageCount` beside a total may count one page's records.
        if pages and pages.value > self._pages and not (self.has_total and pages.words == {"page", "count"}):
            return self._early_end(pages.place, f"The run read {self._pages:,} of the {pages.value:,} pages counted")
        return None

    def _refuse_lone_page(self, page: Page) -> None:
        """Fails a single page that hints at more.

        Such signs count only where nothing else tells and no second page was asked for.
        """
        token, limit, asked = page.signs.token, page.signs.limit, urls.params(page.reply.url)
        if token and token.value not in asked.values():
            raise self._early_end(token.place, "The reply has a cursor", _paging_for(token))
        if limit and limit.value == len(page.records):
            raise self._early_end(limit.place, "The only page is full, by the page size")
        for name in asked.keys() - set(self._settings.ignore) if self._settings.since else ():
            if name_key(name) in _PAGE_SIZE_PARAMS and asked[name] == str(len(page.records)):
                raise self._early_end(name, "The only page is full, by url's page size")

    def _early_end(self, place: str, sign: str, fix: str = "") -> PullError:
        place = printable(place[:200])
        fix = fix or ("Check paging, if this lasts." if self._settings.paging else "Set paging.")
        return PullError(f'{sign} at {place}. {fix} If that means something else, add "{place}" to the pull\'s ignore.')


def _lower(known: Member | None, stated: Member | None, *, may_fall: bool) -> Member | None:
    return stated if known is None or (stated and may_fall and stated.value < known.value) else known


def _paging_for(link: Member | None) -> str:
    if link is None:
        return ""
    if link.place == "Link":
        return 'Set paging = { kind = "link_header" }.'
    path, value = link.place, link.value
    if isinstance(value, dict):
        name = next((name for name in ("href", "link", "url", "uri") if name in value), "")
        path, value = f"{path}.{name}", value.get(name)
    if not (path.startswith("$") and isinstance(value, str)) or value.isdecimal():
        return ""
    kind = "next_url" if value.startswith(("http", "/", "?")) else "cursor"
    param = ', param = "…"' if kind == "cursor" else ""
    return f'Set paging = {{ kind = "{kind}", path = "{printable(path[:200])}"{param} }}.'
