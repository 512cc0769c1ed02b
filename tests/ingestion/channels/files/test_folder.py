import json
import os
import sys
import time

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from bunkerflow.runtime import leases, roles
from bunkerflow.runtime.loop import Outage
from ingestion import config
from ingestion.channels.files import folder
from tests.ingestion.channels.files.making import CELLS, CLEAN, HEADER, OBJECTS, ROWS, TITLES, lines, workbook

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def inbox(db, configure, tmp_path):
    configure('sources.supplier.folder = { path = "inbox", settle_seconds = 0 }')
    sweep()
    return tmp_path / "inbox"


def sweep():
    [job] = [job for job in roles.all_jobs() if job.name == "folder supplier"]
    job.run()


def listing(inbox):
    return sorted(path.relative_to(inbox).as_posix() for path in inbox.rglob("*") if path.is_file())


def test_files_are_taken_oldest_first_known_by_content_and_never_overwritten(inbox, api):
    (inbox / "a.csv").write_bytes(CLEAN.replace("1250.5", "7").encode())
    (inbox / "b.csv").write_bytes(CLEAN.encode())
    os.utime(inbox / "b.csv", (0, 0))
    sweep()
    (inbox / "a.csv").write_bytes(CLEAN.encode())
    sweep()
    assert listing(inbox) == ["done/a (2).csv", "done/a.csv", "done/b.csv"]
    assert [trade["payload"]["quantityMt"] for trade in api.all("/trades", port="SGSIN")] == [7]


def test_a_refused_file_goes_to_failed_with_its_reason_and_holds_up_no_other(inbox):
    (inbox / "a.csv").write_text("IMO,Name\n")
    (inbox / "b.csv").write_bytes(CLEAN.encode())
    sweep()
    assert listing(inbox) == ["done/b.csv", "failed/a.csv", "failed/a.csv.error.txt"]
    assert "lacks tradeReference" in (inbox / "failed/a.csv.error.txt").read_text()


def test_temporary_files_and_links_are_left_alone(inbox):
    names = [".hidden.csv", "link.csv", "trades.csv.part", "~$trades.xlsx"]
    (inbox / "link.csv").symlink_to(inbox.parent / "elsewhere.csv")
    for name in names:
        (inbox / name).write_bytes(CLEAN.encode())
    sweep()
    assert listing(inbox) == names


def test_a_file_waits_until_it_has_been_left_alone_and_longer_if_it_ends_in_mid_row(inbox, configure, monkeypatch):
    def sweep_after(seconds):
        moment, set_times = time.time() + seconds, os.utime
        with monkeypatch.context() as patch:
            patch.setattr(os, "utime", lambda path: set_times(path, (moment, moment)))
            sweep()
        return [name for name in listing(inbox) if name.startswith("done")]

    configure('sources.supplier.folder = { path = "inbox", settle_seconds = 100 }')
    (inbox / "whole.csv").write_bytes(CLEAN.encode())
    os.utime(inbox / "whole.csv", (0, 0))
    (inbox / "open.csv").write_bytes(CLEAN.strip().encode())
    assert sweep_after(0) == []
    assert sweep_after(150) == ["done/whole.csv"]
    assert sweep_after(350) == ["done/open.csv", "done/whole.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_file_waits_while_its_writer_has_it_open(inbox):
    with (inbox / "a.csv").open("wb", buffering=0) as file:
        file.write(lines(HEADER, ROWS[0]).encode())
        sweep()
        assert listing(inbox) == ["a.csv"]
    sweep()
    assert listing(inbox) == ["done/a.csv"]


def test_a_file_that_is_replaced_during_its_import_stays_to_be_read(inbox, api, monkeypatch):
    def import_then_replace(*arguments, **options):
        report = real(*arguments, **options)
        (inbox / "a.csv").write_bytes(CLEAN.encode())
        return report

    real = folder.import_file
    (inbox / "a.csv").write_text(lines(HEADER, ROWS[0]))
    with monkeypatch.context() as patch:
        patch.setattr(folder, "import_file", import_then_replace)
        sweep()
    assert listing(inbox) == ["a.csv"]
    sweep()
    assert (listing(inbox), len(api.all("/trades"))) == (["done/a.csv"], 3)


PRICE_LAST = lines(
    "Deal ID,IMO,Port,Grade,Supplier,Trade Date,Quantity,Price",
    *(f"{row[0]},{row[1]},{row[2]},{row[3]},Skagen,{row[7]},{row[4]},{row[5]}" for row in CELLS),
).encode()
JSON_LINES = lines(*map(json.dumps, OBJECTS)).encode()
PAUSES = {
    "before the first byte": (PRICE_LAST, [0]),
    "in the header": (PRICE_LAST, [20]),
    "between rows": (PRICE_LAST, [PRICE_LAST.index(b"0004500124")]),
    "in mid-row": (PRICE_LAST, [PRICE_LAST.index(b"DKFRC")]),
    "in the last number": (PRICE_LAST, [-4]),
    "again and again": (PRICE_LAST, [PRICE_LAST.index(b"12.25") + 1, PRICE_LAST.index(b"MGO"), -3, -1]),
    "in a line of JSON": (JSON_LINES, [-30]),
    "in a JSON array": (json.dumps(OBJECTS).encode(), [300]),
    "in a workbook": (workbook(Trades=[TITLES, *CELLS]), [2000]),
}


@pytest.mark.parametrize("keeps_it_open", [True, False], ids=["open", "appending"])
@pytest.mark.parametrize(("content", "pauses"), PAUSES.values(), ids=PAUSES)
def test_a_sender_who_pauses_loses_nothing_and_lands_no_half_row(inbox, api, content, pauses, keeps_it_open):
    for start, end in zip([0, *pauses], [*pauses, None], strict=True):
        # A file that is open on another machine gives no sign of it, and is written to wherever it has been moved.
        path = next(inbox.rglob("a.csv"), inbox / "a.csv") if keeps_it_open else inbox / "a.csv"
        with path.open("ab") as file:
            file.write(content[start:end])
        sweep()
    assert sorted(event["payload"]["priceUsdPerMt"] for event in api.all("/events")) == [506.5, 612.25, 815]
    if keeps_it_open:
        assert listing(inbox) == ["done/a.csv"]


def test_a_last_row_without_a_line_end_lands_if_it_is_evidently_whole(inbox, api):
    (inbox / "a.csv").write_bytes(CLEAN.strip().encode())
    sweep()
    assert len(api.all("/trades")) == 3


def test_the_next_file_of_a_name_is_not_read_under_the_last_ones_header(inbox):
    for content in (CLEAN, CLEAN.replace("Price (USD/MT)", "Preis")):
        (inbox / "a.csv").write_bytes(content.encode())
        sweep()
    assert listing(inbox) == ["done/a.csv", "failed/a.csv", "failed/a.csv.error.txt"]


def test_a_file_stays_while_the_database_is_away_or_another_process_has_the_folder(inbox, monkeypatch):
    def away(*arguments, **options):
        raise OperationalError

    (inbox / "a.csv").write_bytes(CLEAN.encode())
    with leases.hold("folder supplier"):
        sweep()
    monkeypatch.setattr(folder, "import_file", away)
    with pytest.raises(OperationalError):
        sweep()
    assert listing(inbox) == ["a.csv"]


def test_a_folder_that_cannot_be_used_is_an_outage(inbox, configure):
    (inbox / "file").touch()
    configure('sources.supplier.folder.path = "inbox/file"')
    with pytest.raises(Outage, match="Not a directory"):
        sweep()


def test_two_sources_cannot_share_a_folder(configure):
    configure('sources.a.folder.path = "inbox"\nsources.b.folder.path = "./inbox/"')
    with pytest.raises(ImproperlyConfigured, match="a and b both watch"):
        config.current()
