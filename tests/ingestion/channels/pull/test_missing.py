"""A row that vanishes from a pull of everything."""

import pytest

from ingestion.channels import pull
from ingestion.channels.pull import missing
from tests.ingestion.channels.pull.server import Answer, rows, stamped

sqlite_only = pytest.mark.only_on("sqlite")


def letters(api):
    found = sorted(api.all("/dead-letters"), key=lambda letter: letter["id"])
    return [(letter["sourceRecordId"], letter["code"], letter["state"]) for letter in found]


def test_a_vanished_row_is_held_once_and_its_replay_cancels(erp, server, api, monkeypatch):
    monkeypatch.setattr(missing, "BATCH_SIZE", 2)
    server.answers([stamped(n, n) for n in range(5)], [stamped(n, n) for n in range(4)])
    erp.counts()
    assert pull.dry_run("erp").counts.rejected == 1
    assert [erp.counts(), erp.counts()] == [(0, 4, 1), (0, 4, 0)]
    assert (letters(api), erp.landed) == ([("T-4", "change_held", "open")], [0, 1, 2, 3, 4])

    [letter] = api.all("/dead-letters")
    api.post(f"/dead-letters/{letter['id']}/replay", {})
    assert (erp.counts(), erp.landed) == ((0, 4, 0), [0, 1, 2, 3])


def test_the_letter_closes_when_the_row_comes_back_and_a_later_absence_is_news(erp, server, api):
    server.answers(rows(1, 2), rows(1), rows(1, 2), rows(1))
    assert [erp.counts()[2] for _ in range(4)] == [0, 1, 0, 1]
    assert letters(api) == [("T-2", "change_held", "resolved"), ("T-2", "change_held", "open")]


@sqlite_only
def test_only_live_trades_that_the_pull_gave_can_vanish(erp, server, api):
    api.post("/ingest", {"sourceSystem": "erp", "sourceRecordId": "T-9", "fields": rows(9)[0]})
    server.answers(rows(1, 2) + rows(3, port="?"), rows(1, port="?") + rows(2, status="void"), rows(1))
    for _ in range(3):
        erp.counts()
    assert "change_held" not in [code for _, code, _ in letters(api)]


@sqlite_only
def test_a_run_that_fails_reports_nothing_missing(erp, server, api):
    server.answers(rows(1, 2), Answer(rows(1), headers={"X-Total-Count": "2"}))
    erp.counts()
    erp.failure()
    assert letters(api) == []


@sqlite_only
def test_a_row_that_slips_between_pages_is_not_missing(erp, server, api):
    erp.set('paging = { kind = "offset" }')
    table = rows(*range(4))
    server.answer = lambda request: table[int(request.query["offset"]) :][:2]
    erp.counts()
    steady = server.answer

    def delete_the_first_row_once_read(request):
        page, server.answer = steady(request), steady
        del table[0]
        return page

    server.answer = delete_the_first_row_once_read
    assert [erp.counts(), erp.counts()] == [(0, 3, 0), (0, 3, 1)]
    assert letters(api) == [("T-0", "change_held", "open")]


@sqlite_only
@pytest.mark.parametrize(
    ("setting", "then", "landed", "held"),
    [
        ('missing_rows = "cancel"', rows(1), [1], 0),
        ('missing_rows = "cancel"', [], [1, 2], 2),
        ('missing_rows = "cancel"', [*rows(1), 7], [1, 2], 1),
        ('missing_rows = "ignore"', rows(1), [1, 2], 0),
        ("since = {}", rows(1), [1, 2], 0),
    ],
    ids=["cancel", "an empty reply", "a row without an id", "ignore", "since"],
)
def test_a_source_can_choose_otherwise(erp, server, api, setting, then, landed, held):
    erp.set(setting)
    server.answers(rows(1, 2), then)
    erp.counts()
    erp.counts()
    assert (erp.landed, len(api.all("/dead-letters", code="change_held"))) == (landed, held)
