import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest

from ingestion.channels.files.formats.workbooks import book as reader
from tests.ingestion.channels.files.making import (
    CELLS,
    NAMES,
    TITLES,
    TRADES,
    codes,
    column,
    deal,
    refusal,
    rejected,
    trades,
    tried,
    workbook,
)

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

TABLE = [TITLES, *CELLS]


def first_with(title, cell, **options):
    row = dict(zip(TITLES, CELLS[0], strict=True)) | {title: cell}
    return workbook(Trades=[list(row), list(row.values())], **options)


SAME = {
    "title and total": {"Trades": [["Purchases"], [], *TABLE, [], ["Total", "", "", "", "=SUM(E4:E6)"]]},
    "later sheet": {"Empty": [], "Sums": [["Fuel Grade", "Quantity"], ["MGO", 85]], "Trades": TABLE},
    "a sheet for each week": {"First": TABLE[:2], "Second": [TITLES[::-1], *(row[::-1] for row in CELLS[1:])]},
    "away from the corner": {"Trades": [[], [], *(["", "", *row] for row in TABLE)]},
    "old mac dates": {"Trades": TABLE, "options": {"date_1904": True}},
    "zeros by format": {"Trades": [["", *TITLES], *(["", (int(row[0]), "0" * 10), *row[1:]] for row in CELLS)]},
    "a note beside the table": {"Trades": [TITLES, [*CELLS[0], "", "check"], *CELLS[1:]]},
}


@pytest.mark.parametrize("sheets", SAME.values(), ids=SAME)
def test_a_workbook_as_people_make_it_gives_the_same_trades(sheets):
    report = tried(workbook(**sheets))
    assert (trades(report), rejected(report)) == (TRADES, {})


def test_a_rejected_row_has_the_number_that_excel_shows():
    [row] = tried(workbook(August=[[], [], TITLES, CELLS[0], ["B", 1, *CELLS[0][2:]]]))["rejectedRows"]
    assert (row["row"], row["at"]) == (5, "row 5 in sheet August")


@pytest.mark.parametrize(
    ("title", "cell", "field", "expected"),
    [
        ("Quantity (MT)", 1.125, "quantityMt", Decimal("1.125")),
        ("Quantity (MT)", 2.0005000000000006, "quantityMt", 2),
        ("Deal ID", 4500123, "tradeReference", "4500123"),
        ("Deal ID", 450012345678901, "tradeReference", "450012345678901"),
        ("Price (USD/MT)", (600, "[$$-409]#,##0.00"), "priceUsdPerMt", 600),
        ("Price (USD/MT)", (600, '"US$"#,##0.00'), "priceUsdPerMt", 600),
        ("Price (USD/MT)", (600, "[$USD] #,##0.00"), "priceUsdPerMt", 600),
        ("Trade Date", datetime.fromisoformat("2026-08-01T08:20"), "tradedAtUtc", "2026-08-01T00:20:00+00:00"),
        ("Trade Date", 46235.3472222222, "tradedAtUtc", "2026-08-01T00:20:00+00:00"),
        ("Trade Date", 46235, "tradedAtUtc", "2026-08-01T00:00:00+00:00"),
    ],
)
def test_a_cell_is_read_as_excel_shows_it(title, cell, field, expected):
    assert column(tried(first_with(title, cell), timezone="Asia/Singapore"), field) == [expected]


def test_a_day_number_counts_from_its_workbooks_own_first_day():
    assert trades(tried(first_with("Trade Date", 46235 - 1462, options={"date_1904": True}))) == TRADES[:1]


@pytest.mark.parametrize(
    "number_format", ["#,##0.00 [$€-407]", '"S$"#,##0.00', "[$$-4809]0.00", "[$R$-416] 0.00", "[$ZAR] 0", '0.00"kr"']
)
def test_a_format_in_another_currency_casts_doubt_unless_the_title_says_usd(number_format):
    assert judged(deal(Price=(600, number_format))) in (["unused_field"], ["invalid_cell"])
    assert column(tried(first_with("Price (USD/MT)", (600, number_format))), "priceUsdPerMt") == [600]


@pytest.mark.parametrize("number_format", ['0 "kg"', '0 "m³"'])
def test_a_quantity_whose_title_says_mt_is_in_tonnes_whatever_its_format(number_format):
    assert column(tried(first_with("Quantity (MT)", (600, number_format))), "quantityMt") == [600]


def test_an_error_in_an_optional_column_is_not_taken_for_a_blank():
    content = first_with("Currency", "", finish=lambda sheet: sheet.write_formula("I2", "=NA()", None, "#N/A"))
    assert rejected(tried(content)) == {2: "invalid_cell"}


def test_merged_text_holds_for_each_row_and_a_merged_number_is_not_doubled():
    def merge(sheet):
        sheet.merge_range("I2:I3", "kg")
        sheet.merge_range("E4:E5", 500)

    rows = [[*NAMES, "Unit"], *CELLS, ["D", *CELLS[0][1:4], "", *CELLS[0][5:]]]
    report = tried(workbook(Trades=rows, finish=merge))
    assert column(report, "quantityMt") == [Decimal("1.25"), Decimal("0.085"), 500]
    assert rejected(report) == {5: "invalid_cell"}


def test_a_hidden_sheet_has_its_trades_rejected_and_is_read_only_when_asked_for():
    content = workbook(Now=TABLE[:2], Old=[TITLES, CELLS[1]], finish=lambda sheet: sheet.hide())
    report = tried(content)
    assert (trades(report), rejected(report)) == (TRADES[:1], {2: "hidden_sheet"})
    assert trades(tried(content, sheet="old")) == trades(tried(content, sheet="2")) == TRADES[1:2]
    assert str(refusal(content, sheet="New")) == "The workbook has no sheet 'New'. It has 'Now', 'Old'."


def test_a_sheet_of_trades_that_lacks_a_column_is_not_left_out():
    refused = refusal(workbook(July=TABLE, August=[row[:-1] for row in TABLE]))
    assert "sheet August lacks tradedAtUtc" in str(refused)


def test_a_damaged_workbook_is_refused():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as other:
        other.writestr("[Content_Types].xml", "<Types/>")
    whole = workbook(Trades=TABLE)
    flipped = (whole[:at] + b"\xff" * 8 + whole[at + 8 :] for at in range(100, 1500, 300))
    for content in (whole[:2000], archive.getvalue(), b"\xd0\xcf\x11\xe0" + bytes(600), *flipped):
        assert refusal(content).code == "unreadable_workbook"


def test_a_workbook_that_would_unpack_past_the_limit_is_refused(monkeypatch):
    stray = workbook(Trades=TABLE, finish=lambda sheet: sheet.write("CA1048576", "x"))
    assert refusal(stray).code == "workbook_too_large"
    monkeypatch.setattr(reader, "MAX_UNPACKED_BYTES", 1000)
    assert refusal(workbook(Trades=TABLE)).code == "workbook_too_large"


def judged(*deals, **options):
    return codes(tried(workbook(Trades=[list(deals[0]), *(list(each.values()) for each in deals)], **options)))


@pytest.mark.parametrize(
    ("title", "number_format", "expected"),
    [
        ("Quantity", '#,##0.000 "MT"', "live"),
        ("Quantity", "#,##0.00_);[Red](#,##0.00)", "live"),
        ("Quantity", "0.00E+00", "live"),
        ("Quantity", "0\\ \\k\\g", "unused_field"),
        ("Quantity", 'General" m³"', "unused_field"),
        ("Quantity", '0.0 "kt"', "invalid_cell"),
        ("Quantity", "0.0,", "invalid_cell"),
        ("Quantity", "0%", "invalid_cell"),
        ("Price", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "live"),
        ("Price", '0.00 "USD/M.T."', "live"),
        ("Price", "#,##0.00\\ [$€-407]", "unused_field"),
        ("Price", '0.00 "$/bbl"', "unused_field"),
        ("Total", "[$£-809]#,##0", "unused_field"),
        ("Margin", "0%", "live"),
    ],
)
def test_a_number_format_is_part_of_what_a_cell_says(title, number_format, expected):
    assert judged(deal(**{title: (600, number_format)})) == [expected]


def test_a_struck_out_row_is_rejected_unless_it_says_that_it_is_cancelled():
    def struck(cells):
        return {title: (cell, {"font_strikeout": True}) for title, cell in cells.items()}

    rows = [
        deal(1, Status="", Note=""),
        struck(deal(2)),
        struck(deal(3, Status="Void")),
        deal(4, Status="") | struck({"Note": "x"}),
    ]
    assert judged(*rows) == ["live", "invalid_cell", "Cancelled", "live"]


def test_formulas_that_are_all_saved_as_zero_have_no_results():
    assert judged(deal(Supplier="=Data!A1", Total="=E2*F2")) == ["invalid_cell"]
    assert judged(deal(Total="=E2*F2")) == ["live"]
    assert judged(deal(Total="=E2*F2"), finish=lambda sheet: sheet.write_formula("E2", "=2*3", None, 6)) == ["live"]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([date(2026, 8, 3), date(2026, 8, 20), "14/08/2026"], ["live"] * 3),
        ([date(2026, 8, 3), date(2026, 8, 4), "14/08/2026"], ["live"] * 3),
        ([date(2026, 7, 20), date(2026, 3, 8), "14/08/2026"], ["live", "invalid_cell", "live"]),
        ([date(2026, 3, 7), date(2026, 8, 8), "8/14/2026"], ["invalid_cell", "live", "live"]),
    ],
)
def test_a_date_is_doubted_if_its_column_shows_that_it_may_have_been_swapped(days, expected):
    assert judged(*(deal(number) | {"Trade Date": day} for number, day in enumerate(days))) == expected


def test_a_trade_that_is_merged_over_two_rows_counts_once():
    def merge(sheet):
        for index, cell in enumerate(deal().values()):
            sheet.merge_range(1, index, 2, index, cell)
        sheet.write("I3", "and at night")

    assert judged(deal(Note="by barge"), finish=merge) == ["live"]


def test_a_hidden_row_counts_as_it_does_in_the_sheets_own_sums():
    assert judged(deal(1), deal(2), finish=lambda sheet: sheet.set_row(1, options={"hidden": True})) == ["live"] * 2
