"""The rules that the cases leave out."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.landing.deals.conftest import CONFIG
from tests.landing.deals.desk import OTHER_SHIP, fee, invoice, note, order

LATER = {"deliveryDate": "2026-09-20"}

MATCHES = {
    "a term contract's reference counts as blank": (
        [order("s"), order("t", **LATER), note("d"), note("e", **LATER)],
        ["ds", "et"],
        [],
    ),
    "an invoice follows the note that it bills": (
        [order("s"), note("d", bdnNumber="B 7"), invoice("i", tradeReference="X", bdnNumber="b-7", **LATER)],
        ["dis"],
        [],
    ),
    "a note joins the only near deal at its port": (
        [order("s"), order("t", tradeReference="T-2", port="NLRTM"), note("d", tradeReference=None)],
        ["ds", "t"],
        [],
    ),
    "MGO is LSMGO": ([order("s", product="LSMGO"), note("d", product="MGO", tradeReference=None)], ["ds"], []),
    "the window's last day": ([order("s"), note("d", tradeReference=None, deliveryDate="2026-08-13")], ["ds"], []),
    "the day after it": (
        [order("s"), note("d", tradeReference=None, deliveryDate="2026-08-14")],
        ["s"],
        [("no_order", "d")],
    ),
    "two sales and two purchases are not paired by guess": (
        [order(name, side, tradeReference=name) for name, side in zip("stbc", ["sell"] * 2 + ["buy"] * 2, strict=True)],
        ["b", "c", "s", "t"],
        [("one_sided", name) for name in "bcst"],
    ),
    "a fee joins the largest deal with its reference, of any ship": (
        [order("s"), order("t", vesselImo=OTHER_SHIP, quantityMt=1200), fee("f", "sell")],
        ["ft", "s"],
        [],
    ),
    "the same order under two references": (
        [order("s"), order("t", source="broker", tradeReference="B-9")],
        ["s", "t"],
        [("possible_duplicate", "st")] * 2,
    ),
    "two tellings of an order": (
        [order("s"), order("t", source="broker", priceUsdPerMt=615)],
        ["st"],
        [("sources_differ", "st")],
    ),
    "another price": ([order("s"), invoice("i", priceUsdPerMt=621)], ["is"], [("price_differs", "is")]),
    "another price, reversed and billed again": (
        [
            order("s"),
            note("d"),
            invoice("i", priceUsdPerMt=621),
            invoice("k", priceUsdPerMt=621, invoiceType="credit note"),
            invoice("j"),
        ],
        ["dijks"],
        [],
    ),
    "the same price in euros at another rate": (
        [order("s", currency="EUR", fxRateToUsd=1.1), invoice("i", currency="EUR", fxRateToUsd=1.12)],
        ["is"],
        [],
    ),
    "another port": ([order("s"), note("d", port="NLRTM")], ["ds"], [("port_differs", "ds")]),
    "too much sulphur": ([order("s"), note("d", sulphurPercent=0.51)], ["ds"], [("sulphur_too_high", "ds")]),
    "an invoice on the other side": ([order("s"), invoice("i", "buy")], ["is"], [("invoice_without_order", "i")]),
}


@pytest.mark.parametrize(("documents", "deals", "breaks"), MATCHES.values(), ids=MATCHES)
def test_a_rule(desk, documents, deals, breaks):
    desk.tell(*documents)
    assert (sorted(desk.deals()), desk.breaks()) == (deals, breaks)


def test_a_rebate_comes_off_in_dollars_alone(desk):
    desk.tell(order("s"), note("d"), invoice("i"), invoice("k", quantityMt=-1000, priceUsdPerMt=12))
    side = desk.deals()["diks"]["sell"]
    assert (side["invoicedMt"], side["valueUsd"], desk.breaks()) == (1000, 600_000, [])


def test_a_value_is_rounded_once(desk):
    desk.tell(order("s", quantityMt=100.5, priceUsdPerMt=600.01), fee("f", "sell", amountUsd=0.01))
    assert desk.deals()["fs"]["valueUsd"] == Decimal("60301.02")  # 60,301.005 and a cent


def test_breaks_fall_due_as_days_pass(desk, configure, monkeypatch):
    configure(CONFIG.replace("36500", "14"))
    desk.tell(order("s"))
    for day, expected in [(21, []), (22, [("not_delivered", "s"), ("not_invoiced", "s")])]:
        monkeypatch.setattr("django.utils.timezone.now", lambda day=day: datetime(2026, 8, day, tzinfo=UTC))
        assert desk.breaks() == expected


def test_nothing_is_overdue_that_no_source_brings(desk, configure):
    configure('[sources.desk]\ndocument = "order"\n[deals]\noverdue_days = 1')
    desk.tell(order("s"))
    assert desk.breaks() == []
