"""A field that nothing reads must not contradict a default."""

import re

import pytest

from ingestion.values.unused.remarks import remarks
from tests.ingestion.values.reading import read, value_or_code

PLAIN = {"quantityMt": None, "priceUsdPerMt": None, "Quantity": "1000", "Price": "600"}
NAMED = {"quantityMt": None, "priceUsdPerMt": None, "Quantity (MT)": "1000", "Price (USD/MT)": "600"}

OTHER_MEASURES = [
    *[{"Col 9": value} for value in ("EUR", "eur", "TRY", "€", "S$", "Euro", "Norwegian kroner", "EUR/MT")],
    *[{"Col 9": value} for value in ("KG", "m³", "bbl", "Litres", "USD/BBL", "$ per gallon")],
    *[{"单位": "千克"}, {"币种": "人民币"}, {"Munt": "euro's"}],
    *[{"Valuta": "ALL"}, {"BUn UoM": "L"}, {"Price Unit": "KG"}, {"PEINH": "1000"}],
    *[{"Col 9": value} for value in ("EUR pmt", "Euro (EUR)", "in EUR", "Kilogram (kg)", "US cents/gal", "€/100 kg")],
    *[{"Measure": value} for value in ("kg (net)", "Litres at 15C", "M3@15")],
    *[{"Total": "EUR 306125.00"}, {"Net amount": "€306,125.00"}],
    *[{"Currency key": "978"}, {"Price per": "100 KG"}],
    {"pricing": {"terms": [{"ccy": "SGD"}]}},
    remarks("title", "All prices in EUR per tonne"),
]
NOT_LIVE = [
    *[{"Deal Status": value} for value in ("Cancelled", "VOID", "storniert", "Reversed", "Draft", "Credit note")],
    *[{"isDeleted": True}, {"LOEKZ": "X"}, {"LOEKZ": "L"}, {"Cancelled?": "Yes"}, {"is_void": "1"}, {"op": "d"}],
    *[{"Col 9": value} for value in ("Cancelled - duplicate", "90 - Cancelled", "Cancelled 04/08/2026", "CANX")],
    *[
        {"Deal State": "C - Cancelled"},
        {"Col 9": "Cancelled - no barge"},
        {"Stage": "Closed Lost"},
        {"statecode": "Inactive"},
    ],
    *[{"isDraft": True}, {"Cancelled": "tYES"}, {"Cancelled": "Yes - by owner"}, remarks("title", "Lost deals")],
    *[{"active": False}, {"Cancellation Date": "14.08.2026"}, {"meta": {"deleted_at": "2026-08-14T09:00:00.0001Z"}}],
    *[{"Net Amount": "-2855.00"}, {"Total (USD)": "(2,855.00)"}, {"NETWR": "2.855,00-"}, {"Cancelled by": "jh"}],
]
SCALED = [{"Col 9": "kUSD"}, {"Reporting unit": "USD '000"}, remarks("title", "Amounts in thousands of USD")]
HARMLESS = [
    *[{"Col 9": value} for value in ("USD", "$", "MT", "USD/MT", "ALL", "TOP", "Ron", "L", "KR", "Not cancelled")],
    *[{"Deal Status": "Not cancelled"}, {"Stage": "Closed Won"}, {"Cancelled": "tNO"}, {"Total": "USD 306,125.00"}],
    *[{"Remarks": "Replaces D-12 (cancelled)"}, {"Remarks": "Cancellation: 48h notice"}, {"Measure": "MT (net)"}],
    *[{"Col 9": "Non-cancelled"}, {"Col 9": "Cancelled: No"}],
    *[{"Status Text": "Quote accepted"}, {"Stage": "Order (from quote)"}, {"Total EUR": "€56000.00"}],
    {"Remarks": "Cancelled 1st barge; delivered by 2nd"},
    *[{"Trader": "RON"}, {"Country": "KG"}, {"Vessel": "STERLING"}, {"Density unit": "kg/m3"}, {"PEINH": "1"}],
    *[{"Payment terms": "CAD"}, {"Business unit": "EA"}, {"Office": "MAD"}, {"Col 9": "Euro (Rotterdam)"}],
    *[{"isDeleted": False}, {"LOEKZ": ""}, {"Cancelled": "No"}, {"active": True}, {"Cancellable": "Yes"}],
    *[{"Cancellation date": value} for value in ("00000000", "0001-01-01T00:00:00", "31.12.9999", "NULL")],
    *[{"Cancelling date": "2026-08-20"}, {"Cancellation fee": "1"}, {"Invoice status": "Draft"}],
    *[
        {"Total": "-0.00"},
        {"Total": "-"},
        {"Discount amount": "-5"},
        {"Pour point": "-6"},
        {"agent": {"active": False}},
    ],
]


def codes(source="", **fields):
    return [problem.code for problem in read(source, **fields).problems]


@pytest.mark.parametrize("extra", OTHER_MEASURES + NOT_LIVE + SCALED, ids=ascii)
def test_a_contradiction_is_rejected_until_the_source_ignores_it_as_the_message_says(extra):
    [problem] = read(**PLAIN, **extra).problems
    assert problem.code == "unused_field"
    assert codes(re.search(r"ignore = \[.*\]", problem.message)[0], **PLAIN, **extra) == []


@pytest.mark.parametrize("extra", OTHER_MEASURES + SCALED, ids=ascii)
def test_an_amount_whose_name_says_usd_or_mt_is_not_in_doubt(extra):
    assert codes(**NAMED, **extra) == codes(**extra) == []


@pytest.mark.parametrize("extra", NOT_LIVE, ids=ascii)
def test_a_live_status_does_not_outweigh_a_field_that_cancels(extra):
    assert codes(status="Confirmed", **extra) == ["unused_field"]
    assert codes(status="Cancelled", **extra) == []


@pytest.mark.parametrize("extra", HARMLESS, ids=ascii)
def test_an_ordinary_field_contradicts_nothing(extra):
    assert codes(**PLAIN, **extra) == []


def test_the_message_s_line_of_fields_reads_the_value():
    def following_the_message(**extra):
        [problem] = read(**PLAIN, **extra).problems
        return read(
            "\n".join(re.findall(r"fields = {.*?}|cancelled_statuses = \[.*?\]", problem.message)), **PLAIN, **extra
        )

    assert following_the_message(lot={"measure": "kg"}).payload.quantity_mt == 1
    assert following_the_message(Money="EUR", fxRateToUsd="1.1").payload.price_usd_per_mt == 660
    cancellation = following_the_message(isDeleted=True)
    assert (cancellation.payload, cancellation.problems) == (None, ())


def test_what_a_record_states_is_no_default_but_what_its_source_assumes_is():
    assert codes(**PLAIN, Currency="USD", Unit="MT", Home="EUR", Base="kg") == []
    assert codes('defaults = { currency = "USD" }', **PLAIN, Money="EUR") == ["unused_field"]
    assert codes('defaults = { currency = "EUR", fxRateToUsd = 1.1 }', **PLAIN, Money="€") == []


@pytest.mark.parametrize("extra", [{"currencyCode": "EUR"}, {"unitOfMeasure": "KG"}, {"(wrapper currency)": "EUR"}])
def test_a_vendor_s_name_neither_converts_the_contract_s_own_nor_is_passed_over(extra):
    assert codes(fxRateToUsd="1.1", **extra) == ["unused_field"]


def test_ignoring_a_field_stops_it_from_being_read():
    assert codes('ignore = ["Crcy", "Status"]', **PLAIN, Crcy="EUR", Status="Overdue") == []


@pytest.mark.parametrize(
    ("field", "name", "extra", "expected"),
    [
        ("quantityMt", "Qty (kg)", {}, "0.5"),
        ("quantityMt", "Qty (kg)", {"unit": "KG"}, "0.5"),
        ("quantityMt", "Qty (kg)", {"unit": "MT"}, "unsupported_unit"),
        ("quantityMt", "Volume (L)", {}, "unsupported_unit"),
        ("quantityMt", "Menge (t)", {"unit": "kg"}, "500"),
        ("priceUsdPerMt", "Price (EUR)", {}, "unsupported_currency"),
        ("priceUsdPerMt", "Preis €/t", {"fxRateToUsd": "1.1"}, "550"),
        ("priceUsdPerMt", "Price (USD/bbl)", {}, "unsupported_unit"),
        ("priceUsdPerMt", "Rate USD", {"currency": "EUR", "fxRateToUsd": "1.1"}, "500"),
    ],
)
def test_a_mapped_name_that_says_its_measure_is_believed(field, name, extra, expected):
    candidate = read(f'fields = {{ {field} = "{name}" }}', **{field: None, name: "500"}, **extra)
    assert value_or_code(candidate, "quantity_mt" if field == "quantityMt" else "price_usd_per_mt") == expected
