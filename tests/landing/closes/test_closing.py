"""What a close fixes, what stops it, and what becomes of later changes."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import connection
from python_calamine import CalamineWorkbook

from bunkerflow.audit import trail
from landing.closes import closing
from landing.deals.upkeep import following
from tests.landing.closes.support import figures, rows, stem, unpacked
from tests.landing.deals.conftest import CONFIG
from tests.landing.deals.desk import OTHER_SHIP, cancelled, invoice, note, order

AUGUST, SEPTEMBER = "2026-08", "2026-09"


def test_the_first_close_takes_all_delivered_history_and_catches_up_by_itself(books):
    documents = [*stem("J", "2026-07-03", 100), *stem("A", "2026-08-31"), *stem("S", "2026-09-10"), *stem("O")[:2]]
    books.api.post("/ingest/batch", documents)

    assert books.try_close(AUGUST)[0] == 0
    pack, standing = books.close(AUGUST), books.standing(AUGUST)

    assert (standing["closed"], standing["earlierPeriods"]) == (figures(2, 600), figures(1, 100))
    assert (standing["current"], standing["adjustments"]) == (standing["closed"], [])
    assert [(row["period"], row["totalMt"]) for row in rows(pack, "totals.csv")] == [
        *[(AUGUST, "500.000"), ("earlier periods", "100.000"), ("total", "600.000")]
    ]
    assert unpacked(pack)["events.jsonl"].count(b"\n") == 6
    assert [each["month"] for each in books.api.all("/closes")] == [AUGUST]
    assert books.command("audit", "verify")[0] == 0


A = {"tradeReference": "A", "quantityMt": 500}
LATE = {
    "new": (lambda: stem("L", "2026-08-25", 50), 50, 612 * 50),
    "late_document": (lambda: [invoice("i", **A, priceUsdPerMt=614)], 0, 1000),
    "amended": (lambda: [note("An", tradeReference="A", quantityMt=490)], -10, -6120),
    "cancelled": (lambda: [cancelled("An", "barge")], -500, -306_000),
    "moved": (lambda: stem("A", "2026-09-02"), -500, -306_000),
    "rematched": (lambda: [note("An", **A, vesselImo=OTHER_SHIP)], -500, -306_000),
}


@pytest.mark.parametrize("cause", LATE)
def test_a_late_change_is_an_adjustment_and_appears_in_one_later_close(books, cause):
    late, tonnes, dollars = LATE[cause]
    books.desk.tell(*stem("A"))
    august = unpacked(books.close(AUGUST))
    books.desk.tell(*late())

    standing = books.standing(AUGUST)
    assert standing["closed"] == figures(1, 500)
    assert (standing["current"]["totalMt"], standing["current"]["valueUsd"]) == (500 + tonnes, 306_000 + dollars)
    assert [(each["cause"], each["totalMt"], each["valueUsd"]) for each in standing["adjustments"]] == [
        (cause, tonnes, dollars)
    ]
    lines = [row for row in rows(books.close(SEPTEMBER), "deals.csv") if row["period"] == "earlier periods"]
    assert [(row["cause"], float(row["valueUsd"])) for row in lines] == [(cause, dollars)]
    assert rows(books.close("2026-10"), "deals.csv") == []
    delivered = [each for each in books.desk.summary(by="stage")["items"] if each["stage"] != "ordered"]
    for name in figures(0, 0):
        assert sum(each["closed"][name] for each in books.api.all("/closes")) == sum(each[name] for each in delivered)
    assert unpacked(books.close(AUGUST)) | {"seal.json": b""} == august | {"seal.json": b""}


def test_a_deal_that_only_gets_another_id_is_no_adjustment(books):
    books.desk.tell(*stem("A"))
    books.close(AUGUST)
    before = books.api.all("/deals")[0]["id"]
    books.desk.tell(order("retold", source="broker", **A))

    assert books.api.all("/deals")[0]["id"] != before
    assert (books.standing(AUGUST)["adjustments"], rows(books.close(SEPTEMBER), "deals.csv")) == ([], [])


def test_a_split_is_carried_with_its_decision_and_aliases(books):
    books.desk.tell(*stem("A"))
    books.close(AUGUST)
    books.desk.decide("unlink", books.api.all("/deals")[0], "desk", "Ab")
    books.api.post("/counterparty-aliases", {"spelling": "Nordic Bulk", "name": "Nordic Bulk AS"})
    following.catch_up()

    expected = sum(each["marginUsd"] for each in books.standing(AUGUST)["adjustments"])
    pack = books.close(SEPTEMBER)

    assert books.standing(SEPTEMBER)["closed"]["marginUsd"] == expected == -6000
    assert books.standing(SEPTEMBER)["adjustments"] == []
    actions = [json.loads(line)["leaf"]["action"] for line in unpacked(pack)["decisions.jsonl"].splitlines()]
    assert actions == ["unlink", "merge"]


def test_changed_settings_are_an_adjustment_and_spoil_no_pack(books, configure):
    books.desk.tell(*stem("A"), invoice("i", tradeReference="A", quantityMt=490))
    books.close(AUGUST)
    configure(CONFIG + "quantity_tolerance_percent = 1\n")
    following.catch_up()

    assert [(each["cause"], each["valueUsd"]) for each in books.standing(AUGUST)["adjustments"]] == [("settings", 6120)]
    tolerances = [json.loads(unpacked(books.close(month))["settings.json"]) for month in (SEPTEMBER, AUGUST)]
    assert [each["quantityTolerancePercent"] for each in tolerances] == [1, 5]


def test_a_close_follows_the_settings_of_a_running_matcher(books, configure, monkeypatch):
    books.desk.tell(*stem("A"))
    configure("")
    monkeypatch.setattr(following, "catch_up", lambda: True)  # as it does once that matcher has caught up

    sources = json.loads(unpacked(books.close(AUGUST))["settings.json"])["sources"]

    assert [each["name"] for each in sources] == ["desk", "broker", "barge", "supplier", "erp"]


def test_the_pack_has_other_documents_only_where_they_bear_on_a_match(books):
    """Alone, the August orders would be one deal under their reference. September's makes it a term contract."""
    term = {"tradeReference": "T", "quantityMt": 500}
    books.desk.tell(
        *(order("1", **term), note("n1", **term, bdnNumber="1"), note("n2", **term, deliveryDate="2026-08-10")),
        *(order("2", **term, deliveryDate="2026-09-20"), *stem("X", "2026-09-05", vesselImo=OTHER_SHIP)),
    )

    events = [json.loads(line)["leaf"] for line in unpacked(books.close(AUGUST))["events.jsonl"].splitlines()]

    assert sorted(each["sourceRecordId"] for each in events) == ["1", "2", "n1", "n2"]


def test_open_items_up_to_the_months_end_are_listed_and_stop_it(books):
    for day in ("2026-08-08", "2026-09-20"):
        books.desk.tell(*stem(day, day)[:2], note(f"{day}n", tradeReference=day, deliveryDate=day, quantityMt=400))
        books.desk.tell(note(f"{day}u", tradeReference=None, deliveryDate=day, vesselImo=OTHER_SHIP))
        books.api.post("/ingest", order(f"{day}r", deliveryDate=day, port="Nowhere"))
    books.api.post("/ingest", order("undated", deliveryDate="soon"))

    status, printed, error = books.try_close(AUGUST, "--json")

    listed = [(each["kind"], each["date"]) for each in json.loads(printed)["openItems"]]
    assert listed == [
        *((kind, "2026-08-08") for kind in ("break", "unmatched document", "dead letter")),
        ("dead letter", None),
    ]
    assert (status, "--with-open-items" in error, books.api.get(f"/closes/{AUGUST}").status) == (1, True, 404)
    assert list(books.folder.glob("*.zip")) == list(books.folder.glob(".*")) == []
    assert len(rows(books.close(AUGUST), "open-items.csv")) == 4


def test_months_close_in_order_once_they_have_ended(books):
    assert rows(books.close(AUGUST), "totals.csv")[-1]["valueUsd"] == "0.00"

    refusals = {"2026-07": "in order", "2026-10": "Close 2026-09 first", "2026-8": "2026-08", "2026-13": "2026-08"}
    for month, cause in (refusals | {f"{datetime.now(UTC):%Y-%m}": "has not ended"}).items():
        assert cause in books.try_close(month)[2]
    assert books.api.get("/closes/august").status == 400


def test_no_other_file_is_replaced_and_an_unwritable_one_closes_nothing(books):
    (books.folder / "mine.zip").write_text("mine")

    for out in ("mine.zip", ".", "missing/pack.zip"):
        assert books.try_close(AUGUST, out=books.folder / out)[0] == 1
    assert (books.api.all("/closes"), (books.folder / "mine.zip").read_text()) == ([], "mine")
    assert "exists" in books.try_close(SEPTEMBER, out=books.close(AUGUST))[2]


@pytest.mark.parametrize(("step", "closes"), [((trail, "record"), 0), ((closing, "pack"), 1)])
def test_a_failure_leaves_no_close_or_one_that_can_be_written_again(books, monkeypatch, step, closes):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    books.desk.tell(*stem("A"))
    books.command("audit", "checkpoint")
    books.command("deals")
    with monkeypatch.context() as patch:
        patch.setattr(*step, fail)
        assert "No space left" in books.try_close(AUGUST)[2]

    assert (len(books.api.all("/closes")), list(books.folder.glob("*.zip"))) == (closes, [])
    books.close(AUGUST)
    assert [each["closed"] for each in books.api.all("/closes")] == [figures(1, 500)]


def test_of_two_closes_at_once_one_is_made(books):
    def close(by):
        try:
            return closing.close(AUGUST, by)[1]
        finally:
            connection.close()

    books.desk.tell(*stem("A"))
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(close, "ab")) == [False, True]


def test_a_pack_outlasts_pruning_a_new_key_and_a_new_log(books):
    books.desk.tell(*stem("A"))
    first, old_key = unpacked(books.close(AUGUST)), books.verifier_keys()[0]

    for command in (["prune", "--days", "0"], ["audit", "rotate"], ["audit", "restart", "--reason", "A drill"]):
        assert books.command(*command)[0] == 0
        assert unpacked(books.close(AUGUST))["manifest.json"] == first["manifest.json"]
    assert books.verify(books.repacked(first), key=old_key)[0] == 0
    assert rows(books.close(SEPTEMBER), "deals.csv") == []


def test_a_senders_text_stays_text(books):
    name = '=1+1;=2+2; "@x'
    books.desk.tell(order("s", counterparty=name), note("n"))
    pack = books.close(AUGUST)

    assert rows(pack, "deals.csv")[0]["customers"] == "'=1+1;'=2+2;' \"@x"
    (books.folder / "close.xlsx").write_bytes(unpacked(pack)["close.xlsx"])
    heading, row = CalamineWorkbook.from_path(books.folder / "close.xlsx").get_sheet_by_name("deals").to_python()
    assert row[heading.index("customers")] == name
