"""The matcher against the manual, followed to the letter and with no thought of speed."""

import random
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import pytest

from landing.deals.matching.documents import Document, Price, Settings
from landing.deals.matching.matcher import match
from tests.landing.deals.matching.papers import fee, invoice, layout, matched, note, purchase, sale

SOURCES = ["desk", "broker", "supplier", "barge", "erp"]
SETTINGS = Settings(sources=SOURCES)


def any_document(dice, number):
    kind, day = dice.choice(["order", "order", "delivery", "invoice"]), date(2026, 8, 1)
    source = dice.choice({"order": SOURCES[:2], "delivery": SOURCES[2:4], "invoice": SOURCES[4:]}[kind])
    tonnes, price = Decimal(dice.choice([30, 500, 988, 1000])), Decimal(dice.choice(["12.5", "600", "612.3333"]))
    is_credit = kind == "invoice" and dice.random() < 0.3
    return Document(
        key=(source, str(number)),
        kind=kind,
        side=None if kind == "delivery" else dice.choice(["buy", "sell"]),
        reference=dice.choice(["", "", *"abcdefg"]),
        vessel="1",
        port=dice.choice(["SGSIN", "SGSIN", "NLRTM"]),
        product=dice.choice(["MGO", "LSMGO", "MGO", "HSFO"]),
        traded_on=day + timedelta(dice.randrange(-60, 90)),
        delivery_date=day + timedelta(dice.randrange(30)) if dice.random() < 0.8 or kind == "delivery" else None,
        bdn_number=dice.choice(["", "", "1", "2"]) if kind != "order" else "",
        tonnes=tonnes,
        price=None if kind == "delivery" else Price(price, "USD", price),
        usd=round(tonnes * price, 2) * (-1 if is_credit else kind != "delivery"),
        is_credit=is_credit,
    )


def of(group, kind, side=None):
    return [each for each in group if each.kind == kind and side in (None, each.side)]


def sets(items, are_tied):
    found = []
    for item in items:
        tied = [each for each in found if any(are_tied(item, other) for other in each)]
        found = [each for each in found if each not in tied] + [[item, *(other for each in tied for other in each)]]
    return found


def span(document):
    if document.delivery_date:
        return document.delivery_date, document.delivery_date
    day = document.traded_on
    return (day, day + timedelta(30)) if document.kind == "order" else (day - timedelta(45), day)


def near(one, other, at_one_port=False):
    ours, theirs = (of(each, "order") or of(each, "delivery") or each for each in (one, other))
    return any(
        (max(span(a)[0], span(b)[0]) - min(span(a)[1], span(b)[1])).days <= 5
        for a in ours
        for b in theirs
        if a.grade == b.grade and (a.port == b.port or not at_one_port)
    )


def by_the_manual(documents):
    """Gives each deal's keys with its figures, and each unmatched key with its code."""
    dated = [each for each in of(documents, "order") if each.delivery_date]
    far = [(a, b) for a, b in combinations(dated, 2) if abs(a.delivery_date - b.delivery_date).days > 5]
    terms = {(a.grade, a.reference) for a, b in far if (a.grade, a.reference) == (b.grade, b.reference)}

    def reference(document):
        return "" if (document.grade, document.reference) in terms else document.reference

    def sides(group):
        return "".join(sorted({each.side for each in of(group, "order")}))

    def share_a_name(a, b):
        return a.grade == b.grade and ("" != reference(a) == reference(b) or "" != a.bdn_number == b.bdn_number)

    groups = []
    for tied in sets(
        sets(documents, share_a_name), lambda a, b: {sides(a), sides(b)} == {"buy", "sell"} and near(a, b, True)
    ):
        is_one = 1 in ([sides(each) for each in tied].count(side) for side in ("buy", "sell"))
        groups += [[each for group in tied for each in group]] if is_one else tied
    deals, unmatched = [(each, list(each)) for each in groups if sides(each)], {}
    for group in (each for each in groups if not sides(each)):
        close = [each for each in deals if near(group, each[0])]
        chosen = close if len(close) == 1 else [each for each in close if near(group, each[0], True)]
        if len(chosen) == 1:
            chosen[0][1].extend(group)
        else:
            unmatched |= {each.key: "ambiguous_match" if close else "no_order" for each in group}
    return {frozenset(each.key for each in deal): figures(deal, reference) for _, deal in deals}, unmatched


def figures(deal, reference):
    def name(document):
        return (document.kind, document.side, reference(document) if document.kind == "order" else document.bdn_number)

    def is_retold(document):
        tellers = (each.key[0] for each in deal if name(each) == name(document))
        return name(document)[2] and min(tellers, key=SOURCES.index) != document.key[0]

    def tonnes(documents):
        return Fraction(sum(each.tonnes for each in documents))

    def value(side):
        orders, invoices = of(counted, "order", side), of(counted, "invoice", side)
        fuel = [each for each in invoices if not each.is_credit]
        returned = [each for each in invoices if each.is_credit and each.price in [it.price for it in orders + fuel]]
        rest = quantity - tonnes(fuel) + tonnes(returned)
        mean = Fraction(sum(each.tonnes * each.price.usd for each in orders)) / tonnes(orders)
        return round(Fraction(sum(each.usd for each in invoices)) + (rest * mean if rest > quantity / 20 else 0), 2)

    counted = [each for each in deal if not is_retold(each)]
    orders, deliveries = of(counted, "order"), of(counted, "delivery")
    quantity = tonnes(deliveries or of(orders, "order", "sell") or orders)
    values = [value(side) for side in ("sell", "buy") if of(orders, "order", side)]
    days = [each.delivery_date for each in deliveries or orders if each.delivery_date]
    stage = "invoiced" if of(deal, "invoice") else "delivered" if deliveries else "ordered"
    margin = values[0] - values[1] if values[1:] else None
    return quantity, values[0], margin, min(days or [each.traded_on for each in orders]), stage


@pytest.mark.parametrize("seed", range(3))
def test_the_matcher_does_what_the_manual_says(seed):
    dice = random.Random(seed)
    for _ in range(200):
        documents = [any_document(dice, number) for number in range(dice.randrange(1, 14))]
        deals, breaks = match(documents, SETTINGS)
        found = {
            frozenset(each.key for each in it.documents): (it.tonnes, it.value_usd, it.margin_usd, it.date, it.stage)
            for it in deals
        }
        unmatched = {each.documents[0].key: each.code for each in breaks if not each.deal}
        assert (found, unmatched) == by_the_manual(documents), documents


CASES = {
    "references match without case, spaces, punctuation or width": (
        [sale("s", reference="Straße 1"), note("d", reference="STRASSE_１", on=40)],
        "ds",
    ),
    "another ship is another deal": ([sale("s"), sale("t", vessel="2"), note("d", vessel="3")], "s t no_order:d"),
    "and so is another grade": ([sale("s"), sale("t", product="HSFO")], "s t"),
    "a reference is no BDN number": ([sale("s"), note("d", reference="", bdn_number="T-1", on=40)], "s no_order:d"),
    "a document without a side joins no deal": ([invoice("i", None), sale("s")], "s no_side:i"),
    "an undated note is on the day of its record": (
        [sale("s", on=-13), sale("t", reference="T-2", on=-2), note("d", reference="", on=None)],
        "dt s",
    ),
    "a fee joins the largest deal with its reference": (
        [sale("s"), sale("t", vessel="2", tonnes=1200), sale("u", reference="T-2", tonnes=1500), fee("f")],
        "ft s u",
    ),
    "of equal deals, the lowest": ([sale("t"), sale("s", vessel="2"), fee("f")], "fs t"),
    "but first a deal of its own ship": ([sale("s"), sale("t", vessel="2", tonnes=1200), fee("f", vessel="1")], "fs t"),
    "if that ship has one": ([sale("s"), fee("f", vessel="2")], "fs"),
    "a fee's blank reference matches nothing": ([purchase("b", reference=""), fee("f", reference="-")], "b no_order:f"),
    "all that is unmatched is listed": (
        [invoice("i", None), note("d"), fee("f"), fee("g")],
        "no_order:d no_order:f no_order:g no_side:i",
    ),
}


@pytest.mark.parametrize(("documents", "expected"), CASES.values(), ids=CASES)
def test_documents_find_their_deal_in_any_order(documents, expected):
    assert layout(matched(documents)) == layout(matched(documents[::-1])) == expected
