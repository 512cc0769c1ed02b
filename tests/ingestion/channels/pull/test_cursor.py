"""No row is lost when rows tie with the cursor, commit late, or move between pages."""

import random
from base64 import b32decode, b32encode
from datetime import datetime, timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from ingestion.channels.pull import PullError, cursor, dry_run
from ingestion.models import PullCursor
from tests.ingestion.channels.pull.server import Answer, at, rows, stamped

SINCE = 'since = { field = "lastModified", param = "from", lookback_seconds = 300 }'
PAGING = {
    "offset": '{ kind = "offset", limit = 3 }',
    "page": '{ kind = "page" }',
    "next link": '{ kind = "next_url", path = "next" }',
    "opaque cursor": '{ kind = "cursor", path = "token", param = "token" }',
}

sqlite_only = pytest.mark.only_on("sqlite")


class Table:
    """A source whose pages of three are counted off, however they are asked for. It changes as it is read."""

    def __init__(self, erp, server, size, paging="offset", order=lambda row: row["lastModified"]):
        self.rows = {number: stamped(number, number) for number in range(size)}
        self.hour = size
        self.before_each_call = lambda offset: None
        self._order = order
        erp.set(f'records = "rows"\n{SINCE}\npaging = {PAGING[paging]}')
        server.answer = self._answer

    def amend(self, number):
        self.hour += 1
        self.rows[number] = stamped(number, self.hour, quantityMt=self.hour)

    def once_before_the_second_page(self, change):
        waiting = [change]
        self.before_each_call = lambda offset: offset > 0 and waiting and waiting.pop()()

    @property
    def quantities(self):
        return {number: int(row["quantityMt"]) for number, row in self.rows.items()}

    def _answer(self, request):
        query = request.query
        offset = int(query.get("offset") or b32decode(query.get("token", "")) or (int(query.get("page", 1)) - 1) * 3)
        self.before_each_call(offset)
        since = query.get("from", "")
        rest = sorted((row for row in self.rows.values() if row["lastModified"] >= since), key=self._order)[offset:]
        more = {"next": f"?from={since}&offset={offset + 3}", "token": b32encode(b"%d" % (offset + 3)).decode()}
        return {"rows": rest[:3], **(more if len(rest) > 3 else {})}


def test_rows_that_tie_with_the_cursor_or_commit_late_are_found(erp, server):
    table = Table(erp, server, 5)
    assert erp.counts() == (5, 0, 0)
    assert ("from" in server.requests[0].query, erp.cursor) == (False, at(4))

    table.rows |= {7: stamped(7, 4), 8: stamped(8, 4 - 299 / 3600)}
    assert erp.counts() == (2, 1, 0)
    assert (server.requests[-1].query["from"], erp.cursor) == ("2026-08-01T03:55:00Z", at(4))


@sqlite_only
@pytest.mark.parametrize("paging", PAGING)
def test_a_row_that_an_amendment_pulls_across_a_page_boundary_is_found(erp, server, paging):
    table = Table(erp, server, 8, paging)
    table.once_before_the_second_page(lambda: table.amend(0))
    assert "the next run reads this stretch again" in erp.run().message
    assert (3 in erp.landed) == (paging != "opaque cursor")
    assert erp.run().message == ""
    assert (erp.quantities, erp.cursor) == (table.quantities, at(table.hour))


@sqlite_only
@pytest.mark.parametrize("paging", ["offset", "page", "next link"])
def test_a_row_that_a_deletion_pulls_across_a_page_boundary_is_found(erp, server, paging):
    table = Table(erp, server, 8, paging)
    table.once_before_the_second_page(lambda: table.rows.pop(1))
    assert erp.counts() == (8, 0, 0)


@sqlite_only
@pytest.mark.parametrize("order", ["oldest first", "newest first", "by id"])
def test_a_source_that_keeps_changing_loses_nothing_and_the_cursor_keeps_up(erp, server, order):
    def key(row):
        time = datetime.fromisoformat(row["lastModified"]).timestamp()
        return {"oldest first": time, "newest first": -time, "by id": row["tradeReference"]}[order]

    table, dice = Table(erp, server, 14, order=key), random.Random(1)

    def change(offset):
        if dice.random() < 0.5:
            table.amend(dice.randrange(18))
        if dice.random() < 0.15:
            del table.rows[dice.choice(sorted(table.rows))]

    table.before_each_call = change
    for _ in range(4):
        erp.run()
    assert erp.cursor > at(12)
    table.before_each_call = lambda offset: None
    erp.counts()
    assert erp.quantities.items() >= table.quantities.items()


@sqlite_only
def test_a_change_log_is_not_taken_for_moving_rows(erp, server):
    table = Table(erp, server, 5)
    table.rows[5] = stamped(0, 5, quantityMt="7")
    assert erp.counts() == (6, 0, 0)
    assert erp.cursor == at(5)


@sqlite_only
def test_a_second_look_does_not_take_a_changed_row_for_a_second_line(erp, server):
    erp.set('paging = { kind = "page" }\nsince = { field = "changed" }')
    server.answers(rows(1, changed=at(1)), [], rows(1, changed=at(2), quantityMt="5"))
    assert erp.counts() == (1, 0, 0)
    assert erp.cursor == ""


def test_a_run_that_fails_leaves_the_cursor_where_it_was(erp, server):
    erp.set(f'{SINCE}\npaging = {{ kind = "link_header" }}')
    newest_first = Answer([stamped(9, 9)], headers={"Link": "</older>; rel=next"})
    server.answers([stamped(1, 1)], newest_first, Answer(status=403), newest_first, [stamped(5, 5)])
    erp.counts()
    assert "403" in erp.failure()
    assert (erp.landed, erp.cursor) == ([1, 9], at(1))
    erp.counts()
    assert (erp.landed, erp.cursor) == ([1, 5, 9], at(9))


def test_the_cursor_and_the_last_rows_commit_together_or_not_at_all(erp, server, monkeypatch):
    advance = cursor.Cursor.advance

    def advance_then_fail(self, **facts):
        advance(self, **facts)
        raise OperationalError

    erp.set(SINCE)
    server.answers([stamped(1, 1)])
    with monkeypatch.context() as patch:
        patch.setattr(cursor.Cursor, "advance", advance_then_fail)
        with pytest.raises(OperationalError):
            erp.run()
    assert (erp.landed, erp.cursor) == ([], "")
    assert erp.counts() == (1, 0, 0)


@sqlite_only
def test_the_cursor_never_passes_the_start_of_the_run_by_either_clock(erp, server):
    erp.set(SINCE)
    from_the_future = [stamped(1, 24 * 365 * 70)]
    server.answers(Answer(from_the_future, headers={"Date": "Sat, 01 Aug 2026 02:00:00 GMT"}), from_the_future)
    erp.counts()
    assert erp.cursor == at(2)
    erp.counts()
    assert at(2) < erp.cursor
    assert datetime.fromisoformat(erp.cursor) < timezone.now()


@sqlite_only
def test_a_counter_out_of_order_is_trusted_only_once_read_twice(erp, server):
    erp.set('since = { field = "seq", lookback_numbers = 2 }\npaging = { kind = "link_header" }')
    first = Answer(rows(1, seq=100), headers={"Link": "</b>; rel=next"})
    server.answer = lambda request: rows(2, seq=9) if request.path == "/b" else first
    assert [erp.counts() and erp.cursor for _ in range(3)] == ["", "100", "100"]
    assert server.requests[-2].query == {"since": "98"}


@sqlite_only
@pytest.mark.parametrize(
    ("written", "template", "asked"),
    [
        ("2026-08-01T10:30:00.9+02:00", "{since}", "2026-08-01T08:25:00Z"),
        ("2026-08-01 10:30:00", "{since}", "2026-08-01T10:25:00"),
        ("2026-10-25 02:50:00", "{since}", "2026-10-25T01:45:00"),  # the clocks go back at 03:00
        ("0001-01-01T00:00:00Z", "{since}", "1970-01-01T00:00:00Z"),
        ("2026-08-01", "{since}", "2026-07-31"),
        ("20260801", "{since}", "20260731"),
        ("20260801103000", "{since}", "20260801102500"),
        (1785573000, "{since}", "1785572700"),
        (1785573000123, "{since}", "1785572700123"),
        (5041, '{"seq":{"$gte":{since}}}', '{"seq":{"$gte":4041}}'),
        ("/Date(1785573000000)/", "ge {since:%d.%m.%Y %H:%M}", "ge 01.08.2026 08:25"),
    ],
)
def test_the_source_is_asked_in_its_own_notation(erp, server, written, template, asked):
    erp.set(f"since = {{ field = '$.meta.at', template = '{template}' }}", 'timezone = "Europe/Copenhagen"')
    server.answers(rows(1, meta={"at": written}))
    erp.counts()
    erp.counts()
    assert server.requests[-1].query == {"since": asked}


@sqlite_only
def test_a_filter_in_the_url_is_kept_and_another_url_starts_afresh(erp, server):
    since = 'since = { param = "$filter", template = "LastModified ge {since}", lookback_seconds = 0 }'
    server.answers([stamped(1, 1)])
    for kind in "AAB":
        erp.set(since, path=f"/trades?$filter=Kind eq '{kind}'")
        erp.counts()
    filters = [request.query["$filter"] for request in server.requests]
    assert filters == ["Kind eq 'A'", f"(Kind eq 'A') and (LastModified ge {at(1)})", "Kind eq 'B'"]
    assert "+" not in server.requests[1].target


@sqlite_only
@pytest.mark.parametrize("stray", [None, "soon", 0])
def test_while_a_row_has_no_readable_field_every_run_reads_everything(erp, server, caplog, stray):
    erp.set('since = { field = "changed" }')
    sound = rows(1, changed=at(1))
    server.answers(sound + rows(2, changed=stray))
    dry_run("erp")
    assert "changed is unreadable in 1 of the records" in caplog.text
    assert "the next run reads everything" in erp.run().message

    server.answers(sound)
    assert [erp.counts() and bool(server.requests[-1].query) for _ in range(2)] == [False, True]


@sqlite_only
def test_a_counter_looks_back_to_where_it_stood_before_a_late_row_was_numbered(erp, server):
    erp.set('since = { field = "seq" }')
    table = rows(1, seq=5000)
    server.answer = lambda request: [row for row in table if row["seq"] >= int(request.query.get("since", 0))]
    erp.counts()
    table += rows(2, seq=4999) + rows(3, seq=90_000)
    erp.counts()
    table += rows(4, seq=6000)
    erp.counts()
    assert erp.landed == [1, 2, 3, 4]

    erp.set('since = { field = "seq", lookback_seconds = 0 }')
    assert [erp.counts() and server.requests[-1].query["since"] for _ in range(2)] == ["4000", "89000"]


def a_day_passes():
    PullCursor.objects.update(read_all_at=timezone.now() - timedelta(days=1))


def test_a_daily_reading_of_everything_finds_what_the_look_back_cannot(erp, server):
    table = Table(erp, server, 2)
    erp.counts()
    table.rows[7] = stamped(7, -30)
    assert erp.counts() == (0, 1, 0)
    a_day_passes()
    assert [erp.counts(), erp.counts()] == [(1, 2, 0), (0, 1, 0)]


def test_an_old_entry_of_a_change_log_does_not_take_its_trade_back(erp, server):
    erp.set('since = { field = "changed" }')
    old, new = rows(1, changed=at(1), quantityMt="1"), rows(1, changed=at(2), quantityMt="2")
    server.answers(old, new, old + new, rows(1, changed=at(3), quantityMt="1"))
    erp.counts()
    erp.counts()
    a_day_passes()
    assert (erp.counts(), erp.quantities) == ((0, 1, 1), {1: 2})
    assert (erp.counts(), erp.quantities) == ((1, 0, 0), {1: 1})


@sqlite_only
def test_a_backfill_finds_old_rows_and_leaves_the_cursor_alone(erp, server):
    table = Table(erp, server, 3)
    erp.counts()
    table.rows |= {7: stamped(7, -30), 8: stamped(8, 5), 9: stamped(9, 50)}
    assert erp.counts(since="2026-08-02") == (1, 0, 0)
    assert (server.requests[-1].query["from"], erp.cursor) == (at(24), at(2))
    assert erp.counts() == (1, 2, 0)
    assert erp.counts(since="2026-07-01T00:00:00+02:00") == (1, 5, 0)
    assert [erp.counts(since)[1] for since in ("0001-01-01", "9999-12-31")] == [6, 0]

    for since, message in [("yesterday", "cannot be read"), ("01/08/2026", "could be"), ("17", "same kind")]:
        with pytest.raises(PullError, match=message):
            erp.run(since)
    erp.set()
    with pytest.raises(PullError, match="--since needs a since setting"):
        erp.run("2026-08-01")
