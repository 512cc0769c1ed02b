"""Each break's documents, values and dollars at stake."""

from datetime import date
from decimal import Decimal

import pytest

from tests.landing.deals.matching.papers import credit, day, euros, fee, invoice, matched, names, note, purchase, sale

RANGE = {"least_tonnes": Decimal(800), "most_tonnes": Decimal(1200)}
NUMBERED, OTHER_BOOKS = {"invoice_number": "7"}, {"invoice_number": "7", "source": "ledger"}


def told(documents, **settings):
    """Each break as "code documents side expected>found $stake in deal ~likely deals"."""

    def plain(value):
        return f"{value.normalize():f}" if isinstance(value, Decimal) else value

    return [
        f"{each.code} {names(each.documents)} {each.side} {plain(each.expected)}>{plain(each.found)}"
        + f" ${plain(each.usd_at_stake)}"
        + (f" in {each.deal[1]}" if each.deal else "")
        + "".join(f" ~{name}" for _, name in each.likely_deals)
        for each in matched(documents, **settings).breaks
    ]


def sulphurous(percent, **changes):
    return note("d", tonnes=990, sulphur_percent=Decimal(percent), **changes)


CASES = {
    "all agree": [[sale("s"), purchase("b"), note("d"), invoice("i"), invoice("j", "buy", price=600), fee("f")]],
    "delivered just within the tolerance": [[sale("s"), note("d", tonnes=950)]],
    "short of what both sides ordered": [
        [sale("s"), purchase("b"), note("d", tonnes=949)],
        "quantity_differs ds sell 1000>949 $31212 in b",
    ],
    "off both sides' different orders": [
        [sale("s"), purchase("b", tonnes=1010), note("d", tonnes=1100)],
        "quantity_differs ds sell 1000>1100 $61200 in b",
        "quantity_differs db buy 1010>1100 $54000 in b",
    ],
    "inside a range": [[sale("s", **RANGE), note("d", tonnes=900)]],
    "below a range": [[sale("s", **RANGE), note("d", tonnes=700)], "quantity_differs ds sell 800>700 $61200 in s"],
    "above a range": [[sale("s", **RANGE), note("d", tonnes=1300)], "quantity_differs ds sell 1200>1300 $61200 in s"],
    "fewer tonnes invoiced than delivered": [
        [sale("s"), note("d"), invoice("i", tonnes=999)],
        "invoice_quantity_differs id sell 1000>999 $612 in s",
    ],
    "a price is set against the nearest order's": [
        [sale("s", tonnes=500), sale("t", tonnes=500, price=630), invoice("i", price=625)],
        "price_differs it sell 630>625 $5000 in s",
    ],
    "beside an order without a price": [
        [sale("s"), sale("t", tonnes=0, price=None), invoice("i", price=620)],
        "price_differs is sell 612>620 $8000 in s",
    ],
    "the price of one of the orders": [[sale("s"), sale("t", price=630), invoice("i", price=630)]],
    "prices in one currency": [
        [sale("s", price=euros(500, 550)), invoice("i", price=euros(510, 560))],
        "price_differs is sell 500>510 $10000 in s",
    ],
    "prices in two currencies": [
        [sale("s"), invoice("i", price=euros(612, 670))],
        "price_differs is sell 612>670 $58000 in s",
    ],
    "only the rate has moved": [[sale("s", price=euros(500, 550)), invoice("i", price=euros(500, 560))]],
    "the same dollars in another currency": [[sale("s"), invoice("i", price=euros(500, 612))]],
    "reversed by its dollars": [[sale("s"), invoice("i", price=620), credit("k", tonnes=500, price=1240)]],
    "reversed by its tonnes at its price": [
        [sale("s"), invoice("i", price=euros(510, 560)), credit("k", price=euros(510, 570))]
    ],
    "a credit reverses one invoice": [
        [sale("s"), invoice("i", price=620), invoice("j", price=620), credit("k", price=620)],
        "price_differs js sell 612>620 $8000 in s",
    ],
    "a rebate or a part is no reversal": [
        [sale("s"), invoice("i", price=620), credit("k", price=8), credit("l", tonnes=10, price=620)],
        "price_differs is sell 612>620 $8000 in s",
    ],
    "other ports": [
        [sale("s"), purchase("b", port="MYPKG"), note("d", port="NLRTM"), invoice("i", port="NLRTM")],
        "port_differs dis None SGSIN>NLRTM $612000 in b",
        "port_differs bs None SGSIN>MYPKG $612000 in b",
    ],
    "one other port": [[sale("s"), note("d", port="NLRTM")], "port_differs ds None SGSIN>NLRTM $612000 in s"],
    "sulphur at the limit": [[sale("s"), purchase("b"), sulphurous("0.50")]],
    "no sulphur": [[sale("s"), sulphurous("0")]],
    "sulphur in a grade without a limit": [[sale("s", product="HSFO"), sulphurous("3.4", product="HSFO")]],
    "sulphur above the strictest order's limit": [
        [sale("s", product="MGO"), purchase("b", product="LSMGO"), sulphurous("0.11", product="MGO")],
        "sulphur_too_high db None 0.1>0.11 $605880 in b",
    ],
    "a credit on a side without an order": [
        [purchase("b"), credit("k", tonnes=10)],
        "invoice_without_order k sell None>-6120 $6120 in b",
    ],
    "two tellings agree": [[sale("s"), sale("t", "broker")]],
    "two tellings of an order's tonnes": [
        [sale("s"), sale("t", "broker", tonnes=1010)],
        "sources_differ ts sell 1000>1010 $6120 in t",
    ],
    "two tellings of an order's price": [
        [sale("s"), sale("t", "broker", price=615)],
        "sources_differ ts sell 612>615 $3000 in t",
    ],
    "two tellings of a delivery": [
        [sale("s"), purchase("b"), note("d", bdn_number="B 7"), note("e", "agent", bdn_number="b7", tonnes=990)],
        "sources_differ ed None 1000>990 $6120 in b",
    ],
    "two tellings of an invoice's fees": [
        [sale("s"), fee("f", **NUMBERED), fee("g", 1600, **OTHER_BOOKS)],
        "sources_differ gf sell 1500>1600 $100 in s",
    ],
    "a sale and a purchase at different ports": [
        [sale("s", tonnes=900), purchase("b", reference="P-1", port="NLRTM", on=5)],
        "one_sided s sell None>900 $550800 in s ~b",
        "one_sided b buy None>1000 $600000 in b ~s",
    ],
    "a sale and a purchase far apart": [[sale("s"), purchase("b", reference="P-1", on=6)]],
    "one order under two references": [
        [sale("s"), sale("t", "broker", reference="B-9", on=5)],
        "possible_duplicate ts sell 1000>1000 $612000 in t ~s",
        "possible_duplicate st sell 1000>1000 $612000 in s ~t",
    ],
    "one order at two rates": [
        [sale("s", price=euros(500, 550)), sale("t", "broker", reference="B-9", price=euros(500, 560))],
        "possible_duplicate ts sell 1000>1000 $560000 in t ~s",
        "possible_duplicate st sell 1000>1000 $550000 in s ~t",
    ],
    "a duplicate inside a deal is one break": [
        [sale("s", tonnes=2000), purchase("b", reference="P-1"), purchase("c", "broker", reference="P-2")],
        "possible_duplicate cb buy 1000>1000 $600000 in c",
    ],
    "orders that are not alike": [
        [
            *[sale("s"), sale("t", reference="2"), sale("u", "broker", reference="3", price=613)],
            *[sale("v", "broker", reference="4", tonnes=999), sale("w", "broker", reference="5", on=6)],
        ]
    ],
    "a delivery that no deal can price": [[note("d", tonnes=10)], "no_order d None None>10 $6000"],
    "a delivery is priced as the nearest deal": [
        [sale("s", on=51), sale("t", reference="2", on=-52), note("d", reference="", tonnes=10)],
        "no_order d None None>10 $6120 ~s",
    ],
    "the likeliest deals are those at its port, then the near ones": [
        [
            *[sale("r", reference="1", on=-20), sale("s", reference="2", on=-1, port="NLRTM")],
            *[sale("t", reference="3", price=620), sale("u", reference="4", on=1), note("d", reference="", tonnes=10)],
        ],
        "ambiguous_match d None None>10 $6200 ~t ~u ~s ~r",
    ],
    "five deals are listed at most": [
        [*(sale(name, reference=name) for name in "stuvwx"), credit("k", tonnes=10)],
        "ambiguous_match k sell None>10 $6120 ~s ~t ~u ~v ~w",
    ],
    "a fee has no likely deal": [
        [sale("s"), fee("f", reference="X", vessel="1", product="VLSFO")],
        "no_order f sell None>1500 $1500",
    ],
    "an invoice without a side": [[sale("s"), invoice("i", None)], "no_side i None None>1000 $612000 ~s"],
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_break_names_its_documents_both_values_and_the_stake(case):
    documents, *expected = case
    assert told(documents) == expected


def test_a_one_sided_deal_lists_five_others_at_most():
    purchases = [purchase(name, reference=name, port="NLRTM") for name in "abcdef"]
    assert told([sale("s"), *purchases])[0].endswith("in s ~a ~b ~c ~d ~e")


def test_what_is_missing_falls_due_if_some_source_brings_it():
    orders, kinds = [sale("s"), purchase("b", tonnes=990)], {"delivery", "invoice"}
    assert told(orders, kinds=kinds) == [
        "not_delivered sb None 1000>None $612000 in b",
        "not_invoiced s sell 1000>None $612000 in b",
        "not_invoiced b buy 1000>None $600000 in b",
    ]
    assert {each.due_on for each in matched(orders, kinds=kinds, overdue_days=3).breaks} == {day(3)}
    assert told([sale("s"), note("d"), invoice("i")], kinds=kinds) == []


def test_nothing_falls_due_beyond_the_calendar():
    [missing] = matched([sale("s", delivery_date=date.max)], kinds={"delivery"}).breaks
    assert missing.due_on == date.max
