"""What a reply says of itself: that it went wrong, that there is more, or how much there is in all.

APIs build such names from a few words, so the rules go by those words and by the kind of the value.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ingestion.channels.pull.replies.members import Member
from ingestion.values.text import name_key

_RECORDS = {"record", "records", "result", "results", "item", "items", "row", "rows", "element", "elements"}
_RECORDS |= {"entry", "entries", "hits", "objects", "trades", "deals"}
_ERROR = {"error", "errors", "err", "errno", "fault", "exception"}
_PROSE = {"message", "messages", "msg", "description", "text", "detail", "details", "warning", "warnings", "return"}
_NEXT = {"next", "continuation", "continue", "locator", "evaluatedkey"}

_TROUBLE = ({"failed"}, {"maintenance"}, {"retry", "after"})

_NOTHING = {"", "0", "false", "null", "none"}
_ALL_WELL = _NOTHING | {"200", "ok", "success", "successful", "noerror", "noerrors"}
_BAD_NEWS = re.compile(
    r"(?<!no )(?<!\b0 )(?<!without )\b(error|fail(ed|ure)?|exceeded|truncated|partial|incomplete|unavailable|"
    r"time(d )?out|denied|forbidden|(un|not? )authori[sz]\w+|expired|invalid|maintenance|throttled|rate limit(ed)?|"
    r"too many|try again)\b"
)
_BAD_STATUS = re.compile(r"^(202|[45]\d{2,5})$|\b(pending|processing|running|queued|progress|busy|limit|nok)\b")


class Signs(NamedTuple):
    error: Member | None = None
    more: Member | None = None
    """A flag that says there is more."""
    says_last: bool = False
    link: Member | None = None
    """A next link, or a next page's number or cursor."""
    token: Member | None = None
    """A cursor by a name that some APIs also use on their last page."""
    speaks_of_next: bool = False
    """It has a flag or a place for a next link, whatever that holds."""
    total: Member | None = None
    pages: Member | None = None
    limit: Member | None = None
    """The size of a full page."""


def read(members: Sequence[Member]) -> Signs:
    # A bare `total` or `last` may be about anything. A `totalCount` is plain wherever it is.
    telling = [each for each in members if each.is_near or len(each.words) > 1]
    near = [each for each in members if each.is_near]
    of_shards = [each for each in members if "shards" in each.place]  # their `total` is no count of records
    says_last = any(map(_says_last, near))
    links = [each for each in telling if each.words & _NEXT and _flag(each.value) is None]
    numbers = [each._replace(value=number) for each in telling if (number := _whole(each.value)) is not None]
    totals = [each for each in numbers if each.words - _RECORDS - {"count", "size"} in ({"total"}, {"found"})]
    matching = [each for each in numbers if each.words - _RECORDS - {"total", "count"} == {"filtered"}]
    counts = [each for each in numbers if each.words - _RECORDS == {"count"} and each.is_near]
    # Beside `records: 57` a `total` may count pages. A bare `items` or `rows` is often the page size.
    plurals = [each for each in numbers if each.words in ({"records"}, {"results"}, {"hits"}) and each.is_near]
    more = next(filter(_says_more, near if says_last else telling), None)
    return Signs(
        error=next(filter(_is_error, near + of_shards), None),
        more=more,
        says_last=says_last and not more,
        link=next((each for each in links if set(_texts(each.value)) - _NOTHING - {"-1"}), None),
        token=next(filter(_is_token, near), None),
        speaks_of_next=bool(says_last or more or links),
        total=_highest((matching or totals or counts) + plurals),
        pages=_highest([each for each in numbers if _counts_pages(each.words)]),
        limit=_highest([each for each in numbers if each.is_near and _is_page_size(each.words)]),
    )


def _is_page_size(words: frozenset[str]) -> bool:
    return words - _RECORDS in ({"limit"}, {"top"}, {"max"}, {"page", "size"}, {"per", "page"})


def _counts_pages(words: frozenset[str]) -> bool:
    return words - {"total", "count"} == {"pages"} or words in ({"page", "count"}, {"page", "total"}, {"page", "last"})


def _is_error(member: Member) -> bool:
    words, flag = member.words, _flag(member.value)
    if words in _TROUBLE:
        return member.place.startswith("$") and bool(flag or _whole(member.value))
    if words & _ERROR:
        return any(name_key(text).lstrip("0") not in _ALL_WELL for text in _texts(member.value))
    if words <= {"ok", "success", "successful", "succeeded"}:
        return flag is False or member.value == "0"
    if words - _RECORDS in ({"partial"}, {"incomplete"}, {"timedout"}):
        return flag is True
    if words <= {"status", "state", "code", "result", "ack"} or words == {"return", "code"}:
        text = _spaced(member.value) if isinstance(member.value, str) else ""
        return flag is False or bool(_BAD_STATUS.search(text) or _BAD_NEWS.search(text))
    if words == {"return"} and "e" in _texts(member.value):  # SAP's type of message for an error
        return True
    return words - {"status"} <= _PROSE and any(_BAD_NEWS.search(_spaced(text)) for text in _texts(member.value))


def _says_more(member: Member) -> bool:
    if member.words - _RECORDS - {"count", "pages"} == {"remaining"}:
        counts_records = member.words != {"remaining"} or member.place == "$.remaining"  # elsewhere, it counts calls
        return counts_records and bool(_whole(member.value))
    if member.words & {"more", "next", "truncated"} or member.words - _RECORDS == {"limit", "exceeded"}:
        return _flag(member.value) is True or ("more" in member.words and bool(_whole(member.value)))
    return _flag(member.value) is False and bool(
        _names_the_end(member.words) or member.words & {"done", "complete", "completed", "finished"}
    )


def _says_last(member: Member) -> bool:
    """Whether the member says that no page follows.

    `done` does not count: it may be said of a job whose results have many pages.
    """
    if member.words - _RECORDS - {"page", "pages"} in ({"more"}, {"next"}):
        return _flag(member.value) is False or ("more" in member.words and member.value == "0")
    return _names_the_end(member.words) and _flag(member.value) is True


def _names_the_end(words: frozenset[str]) -> bool:
    return words - _RECORDS - {"page", "stream"} in ({"last"}, {"end"})


def _is_token(member: Member) -> bool:
    if not isinstance(member.value, str) or member.value.lower() in _NOTHING:
        return False
    if member.words == {"offset"}:
        return member.value[0].isalpha()
    return bool(member.words & {"cursor", "marker", "bookmark"}) or member.words == {"page", "token"}


def _flag(value: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower()) if isinstance(value, bool | str) else None


def _whole(value: Any) -> int | None:
    """Reads a value as a count. A sum of money has a fraction, and is no count."""
    text = value.get("value") if isinstance(value, dict) and "currency" not in value else value
    return int(text) if isinstance(text, str) and re.fullmatch(r"[0-9]{1,18}", text) else None


def _highest(members: list[Member]) -> Member | None:
    return max(members, key=lambda member: (member.is_near, member.value), default=None)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    else:
        yield str(value).lower()


def _spaced(text: str) -> str:
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", text).lower()
