import gzip
import json

import pytest

from ingestion.channels.files.formats import archives
from tests.ingestion.channels.files.making import (
    CELLS,
    CLEAN,
    HEADER,
    OBJECTS,
    ROWS,
    TITLES,
    TRADES,
    counts,
    imported,
    lines,
    refusal,
    trades,
    tried,
    workbook,
    zipped,
)

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

SAME = {
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "gzipped json": gzip.compress(json.dumps(OBJECTS).encode()),
    "zipped on a mac": zipped({"a/": "", "a/a.csv": CLEAN, "__MACOSX/a/._a.csv": b"\0\5\x16\7", "a/.DS_Store": b"\0"}),
    "zipped workbook": zipped({"a.xlsx": workbook(Trades=[TITLES, *CELLS]), "readme.txt": "The trades of August."}),
    "several files": zipped({"a.csv": lines(HEADER, ROWS[0]), "b.json": json.dumps(OBJECTS[1:])}),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_packed_file_gives_the_same_trades(content):
    report = tried(content)
    assert (trades(report), report["rejected"]) == (TRADES, 0)


def test_each_file_of_an_archive_has_its_own_rows():
    content = zipped({"a.csv": lines(HEADER, ROWS[0]), "b.csv": lines(HEADER, ROWS[1], ROWS[2].replace("HSFO", "?"))})
    report = imported(content)
    assert (counts(report), report["rejectedRows"][0]["at"]) == ((2, 0, 1), "row 3 of b.csv")
    assert counts(imported(content)) == (0, 2, 1)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (zipped({"a.csv": CLEAN, "b.csv": lines(*ROWS)}), "missing_columns"),
        (zipped({"a.csv": CLEAN, "b.pdf": "%PDF-1.7"}), "unsupported_format"),
        (zipped({"a.zip": zipped({"a.csv": CLEAN})}), "unsupported_format"),
        (zipped({}), "empty_file"),
        (SAME["gzip"][:-20], "unreadable_archive"),
        (SAME["several files"][:50] + b"\xff" * 9 + SAME["several files"][59:], "unreadable_archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_is_refused_whole_if_any_trade_in_it_could_be_missed(content, code, api):
    assert refusal(content).code == code
    assert api.all("/events") == []


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 200)
    assert refusal(SAME["gzip"]).code == refusal(SAME["several files"]).code == "archive_too_large"
