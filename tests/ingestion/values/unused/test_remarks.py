"""Titles, number formats and wrappers, as fields of the records that they stand around."""

import pytest

from bunkerflow.contract import jsontext
from ingestion.values.unused.remarks import remarks, wrapper_remarks


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("All prices in EUR per tonne", ["EUR"]),
        ("Prices in euros, quantities in kg", ["euros", "kg"]),
        ("Prices in Singapore dollars", ["Singapore dollars"]),
        ("Preise in Euro je Tonne", ["Euro"]),
        ("Precios en euros por tonelada", ["euros"]),
        ("单位\uff1a千克", ["千克"]),
        ("Prices in BHD", ["BHD/MT"]),
        ("Currency: TRY", ["TRY"]),
        ("Prices in USD/bbl", ["per bbl"]),
        ("Purchases (S$)", ["S$"]),
        ("August_EUR", ["EUR"]),
        ("QUANTITIES IN KG", ["KG"]),
        ("Amounts in thousands of USD", ["in thousands"]),
        ("Volumes, thousand tonnes", ["thousand tonnes"]),
        ("Purchases (USD '000)", ["'000"]),
        ("Volumes ('000 MT)", ["'000"]),
        ("Invoices, $000", ["$000"]),
        ("Beløb i tusinder", ["i tusinder"]),
        ("Invoices in kUSD", ["kUSD"]),
        ("Lost enquiries", ["Lost"]),
        ("Draft orders", ["Draft"]),
        ("Open enquiries August 2026", ["Enquiry"]),
        ("Quotes", ["Quote"]),
        ("CREDIT NOTE No. 123", ["Credit note"]),
        ("Cancelled deals", ["Cancelled"]),
        ('#,##0 "kg"', ["kg"]),
        ('0.0 "m³"', ["m³"]),
        (r"#,##0\ \k\g", ["kg"]),
        ("[$€-407] #,##0.00", ["€"]),
        ("#,##0.00 [$kr-414]", ["kr"]),
    ],
)
def test_a_text_that_contradicts_a_default_becomes_fields(text, said):
    assert remarks("title", text) == dict(zip(["(title)", "(title, 2)"], said, strict=False))


@pytest.mark.parametrize(
    "text",
    [
        *[
            "Prices in USD/MT",
            "Prices in US dollars per ton",
            "All ports",
            "ALL PORTS",
            "Ports: ALL",
            "Top 10",
            "TOP 10",
        ],
        *["Limit USD 1'000", "Limit 1 000 MT", "Limit 50 thousand tonnes", "Limit 2 million USD", "Limit 500 kUSD"],
        *["Thousand Islands Marine", "Tel. (0001) 23", "#'##0.000", "000000", "$000.00"],
        *["Enquiries: desk@example.com", "Enquiries to accounts", "For enquiries call us", "Enquiries +45 12 34 56 78"],
        *[
            "Quotation Q-2026-118",
            "Enquiries 70201234",
            "Draft survey",
            "Lost Coast Marine Ltd",
            "Credit notes and invoices",
        ],
        *["Not cancelled", "Cancelled deals excluded", "Cancelled: No", "Euro Bunkers Ltd", "Nord GmbH & Co. KG"],
        *["SELAT MARINE SDN BHD", "Density in kg/m3", "EUR/USD 1.08", "Prepared by Ron", "Sterling Marine", "Sheet1"],
        *[
            "General",
            "[$-409]#,##0.00",
            "[$$-409]#,##0.00",
            r"#,##0.00\ _€",
            '0.000 "MT"',
            "Deliveries in St Croix",
            "",
        ],
    ],
)
def test_an_ordinary_text_contradicts_nothing(text):
    assert remarks("title", text) == {}


def test_a_wrapper_s_members_become_fields_if_they_contradict_a_default():
    members = b'{"meta": {"currency": "EUR", "note": "All quantities in kg"}, "deleted": true, "count": 3}'
    assert wrapper_remarks(jsontext.loads(members)) == {
        "(wrapper meta.currency)": "EUR",
        "(wrapper meta.note)": "kg",
        "(wrapper deleted)": "Cancelled",
    }


def test_a_wrapper_s_counts_and_links_contradict_nothing():
    members = b'{"count": 3, "total": -1, "deleted": 1, "status": "ok", "currency": "USD", "next": "/x?c=EUR a"}'
    assert wrapper_remarks(jsontext.loads(members)) == {}
