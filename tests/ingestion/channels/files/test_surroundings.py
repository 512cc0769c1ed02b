"""What stands around a table or a list, and says what its trades mean."""

import json

import pytest

from tests.ingestion.channels.files.making import DEAL, NAMES, codes, column, deal, lines, refusal, tried, workbook

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

HEADER = ",".join(NAMES)
FIRST, SECOND = (",".join(map(str, deal(number).values())) for number in (1, 2))
TABLE = [NAMES, list(DEAL.values())]
OTHER_TABLE = [NAMES, list(deal(2).values())]
LIVE, UNUSED = "live", "unused_field"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Bunkers in August (USD)", HEADER, FIRST], [LIVE]),
        (["Currency:,EUR", "", HEADER, FIRST], [UNUSED]),
        (["Cancelled deals", HEADER, FIRST], [UNUSED]),
        ([",,,,kg,,,", HEADER, FIRST], [UNUSED]),
        ([HEADER, ",,,,kg,USD/t,,", FIRST], [UNUSED]),
        ([HEADER, ",No.,Code,Name,t,€/t,Name,UTC", FIRST], [UNUSED]),
        ([HEADER, ",No.,Code,Name,M/T,USD pmt,Name,UTC", FIRST], [LIVE]),
        ([HEADER, ",,,,000 t,,,", FIRST], ["invalid_cell"]),
        ([HEADER, FIRST, SECOND, "All prices are in EUR"], [UNUSED, UNUSED]),
        ([HEADER, FIRST, "Total EUR,,,,501.5,,,"], [UNUSED]),
        ([HEADER, FIRST, "Cancelled deals", SECOND], [LIVE, UNUSED]),
        ([HEADER, FIRST, "Cancelled,,,,,,,", SECOND], ["required", LIVE, UNUSED]),
        ([HEADER, FIRST, "All prices in EUR, excluding tax, dues, and barging"], [UNUSED, "invalid_row"]),
        (["Account,1234567,Currency,EUR", HEADER, FIRST], [UNUSED, "invalid_row"]),
        ([HEADER + ",Status", FIRST + ",", "X,,,,,,,,Cancelled", SECOND + ","], [LIVE, LIVE, "Cancelled"]),
        ([HEADER + ",,Prices in EUR", FIRST + ",,"], [UNUSED]),
        ([HEADER + ",Currency:,EUR", FIRST + ",,"], [UNUSED]),
        ([HEADER + ",,Prices in EUR", FIRST + ",,560"], [LIVE]),
        ([HEADER + ",,Cancelled,Total EUR", FIRST + ",,,"], [LIVE]),
        ([HEADER, FIRST, "Lost enquiries", SECOND], [LIVE, UNUSED]),
        ([HEADER, FIRST, "Credit notes", "None yet"], [LIVE]),
        ([HEADER, FIRST, "Quantities above in kg", SECOND], [UNUSED, UNUSED]),
    ],
)
def test_a_title_a_row_of_units_or_a_note_holds_for_its_rows(rows, expected):
    assert codes(tried(lines(*rows))) == expected


@pytest.mark.parametrize(
    ("cover", "expected"),
    [
        ([["Currency", "EUR"]], UNUSED),
        ([["All quantities are in kg"]], UNUSED),
        ([["Currency", "USD"], ["Unit", "MT"]], LIVE),
        ([["Currency", "USD"], ["IBAN", "DK50"], ["Currency", "EUR"]], LIVE),
        ([["All prices in USD/MT. VAT amounts in EUR."], ["Volumes in m3 are for information only"]], LIVE),
        ([["Figures in thousands"], ["Prices in USD. Cancelled stems are listed separately."]], LIVE),
        ([["Currency", "Rate"], ["EUR", 1.08], ["Cancelled"]], LIVE),
    ],
)
def test_what_a_cover_sheet_states_holds_for_the_others(cover, expected):
    assert codes(tried(workbook(Trades=TABLE, Info=cover))) == [expected]


def test_a_credit_note_is_read_by_its_signs_or_as_the_message_says(configure):
    invoices = '[sources.supplier]\ndocument = "invoice"\nid = ["Deal ID"]\ndefaults.side = "buy"\n'
    configure(invoices)
    returned = [TABLE[0], [-10 if title == "Quantity" else cell for title, cell in zip(*TABLE, strict=True)]]
    assert codes(tried(workbook(**{"Credit notes": returned}))) == [LIVE]

    content = lines("CREDIT NOTE", HEADER, FIRST)
    advice = 'fields = { invoiceType = "(title)" }'
    assert advice in tried(content)["failures"][0]["message"]
    configure(invoices + advice)
    assert tried(content)["trades"][0]["payload"]["amountUsd"] < 0


def test_a_title_is_kept_with_the_record_and_can_be_ignored(configure):
    content = lines("Prices in EUR", HEADER, FIRST)
    assert "(title)" in tried(content)["failures"][0]["message"]
    configure('sources.supplier.ignore = ["(title)"]')
    assert codes(tried(content)) == [LIVE]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Cancelled", UNUSED),
        ("Quotes", UNUSED),
        ("EUR", UNUSED),
        ("Deals_SGD", UNUSED),
        ("USD", LIVE),
        ("August", LIVE),
        ("All", LIVE),
    ],
)
def test_a_sheets_name_holds_for_its_rows(name, expected):
    assert codes(tried(workbook(**{"1": TABLE, name: OTHER_TABLE}))) == [LIVE, expected]


@pytest.mark.parametrize(
    "sheet",
    [
        {"More": OTHER_TABLE[1:]},
        {"September": [["Beleg", "Schiff", "Hafen", "Sorte", "Tonnen", "Kurs", "Firma", "Tag"], OTHER_TABLE[1]]},
        {"Cancelled": [["Deal ID"], ["T-1"]]},
    ],
)
def test_a_sheet_that_may_hold_trades_is_not_left_out(sheet):
    assert f"sheet {next(iter(sheet))} lacks" in str(refusal(workbook(August=TABLE, **sheet)))


def test_a_sheet_of_ships_is_left_out():
    report = tried(workbook(August=TABLE, Ships=[["IMO", "Name", "Flag"], [9074729, "Sea Wren", "DK"]]))
    assert (codes(report), report["notes"]) == ([LIVE], ["Sheet 'Ships' was left out: it has no trades."])


@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        ("Deal,Vessel,,Delivery,Fuel,Quantity,Unit,Supplier,Trade", "ID,Name,IMO,Port,Grade,MT,Price,,Date"),
        ("Deal ID,Vessel,,Port,Grade,Quantity,Price,Supplier,Trade Date", ",Name,IMO,,,MT,USD/MT,,"),
        ("Deal ID,Ship,,Purchase,,,,,", ",Name,IMO,Port,Grade,Quantity,Price,Supplier,Trade Date"),
        ("What,Ship,,Purchase,,,,,", "Deal ID,Name,IMO,Port,Grade,Quantity,Price,Supplier,Trade Date"),
    ],
)
def test_a_header_may_take_two_rows(upper, lower):
    row = FIRST.replace(",", ",Sea Wren,", 1)
    report = tried(lines("August", upper, lower, row))
    assert (codes(report), column(report, "vesselImo"), column(report, "quantityMt")) == ([LIVE], ["9074729"], [501.5])


def test_the_second_row_of_a_header_may_name_another_unit_or_leave_a_choice():
    upper, row = HEADER.replace("IMO", "Vessel,"), FIRST.replace(",", ",Sea Wren,", 1)
    assert codes(tried(lines(upper, ",Name,IMO,,,kg,,,", row))) == [UNUSED]
    two_quantities = lines(
        HEADER.replace("Quantity", "Quantity,"), ",,,,Planned,Actual,,,", FIRST.replace(".5", ",500")
    )
    assert "lacks quantityMt" in str(refusal(two_quantities))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"currency": "USD", "status": "ok", "cancelled": 0, "trades": [DEAL]}, [LIVE]),
        ({"currency": "EUR", "trades": [DEAL]}, [UNUSED]),
        ({"trades": [DEAL], "meta": {"unit": "kg"}}, [UNUSED]),
        ({"a": {"trades": [DEAL]}, "b": {"trades": [deal(2)], "currency": "EUR"}}, [LIVE, UNUSED]),
        ({"trades": [DEAL], "cancelledTrades": [deal(2)]}, [LIVE, UNUSED]),
        ({"notes": ["All prices in EUR"], "trades": [DEAL]}, [UNUSED]),
        ({"USD": [DEAL], "EUR": [deal(2)]}, [LIVE, UNUSED]),
        ({"trades": [DEAL], "deleted": ["T-2"]}, [LIVE, "invalid_record"]),
        ({"trades": [DEAL], "older": [list(deal(2).values())]}, [LIVE, "invalid_record"]),
        ({"links": [], "trades": {"first": DEAL, "second": deal(2)}}, [LIVE, LIVE]),
    ],
)
def test_a_json_wrapper_holds_for_what_it_wraps_and_hides_no_trade(document, expected):
    assert codes(tried(json.dumps(document))) == expected


@pytest.mark.parametrize(
    ("first", "expected"),
    [('{"currency": "EUR"}', UNUSED), ("# Quantities in kg", UNUSED), ('{"currency": "USD"}', LIVE)],
)
def test_a_line_before_the_first_record_of_json_lines_holds_for_all(first, expected):
    assert codes(tried(lines(first, json.dumps(DEAL))))[0] == expected
