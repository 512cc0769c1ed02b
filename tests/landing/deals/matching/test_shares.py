"""Dividing a deal among its customers and suppliers."""

from decimal import Decimal

from landing.deals.matching.shares import counterparties, shares
from tests.landing.deals.matching.papers import matched, note, purchase, sale


def shares_of(*documents):
    [deal] = matched(documents).deals
    parties = [counterparties(deal.sides.get(side), lambda name: name.replace("Old", "A")) for side in ("sell", "buy")]
    return [" ".join(map(str, each)) for each in shares(deal, *parties)]


def test_parties_share_by_ordered_tonnes_and_the_parts_add_up_exactly():
    sales = [sale("s", counterparty="X", tonnes=200), sale("t", counterparty="Y", tonnes=100)]
    purchases = [purchase("a", counterparty="A", tonnes=100), purchase("b", counterparty="B", tonnes=200)]
    assert shares_of(*sales, *purchases, note("d", tonnes=Decimal("300.01"))) == [
        "X A 66.669 40801.36 800.03",
        "X B 133.338 81602.72 1600.05",
        "Y A 33.334 20400.68 400.01",
        "Y B 66.669 40801.36 800.03",
    ]


def test_spellings_and_aliases_are_one_party_and_a_missing_side_is_blank():
    names = ["A Fuels", "a-fuels", "Old Fuels", "B"]
    purchases = [purchase(str(number), counterparty=name, tonnes=1) for number, name in enumerate(names)]
    assert shares_of(*purchases) == [" A Fuels 3.000 1800.00 None", " B 1.000 600.00 None"]


def test_a_deal_without_tonnes_has_an_empty_share():
    assert shares_of(sale("s", counterparty="X", tonnes=0, price=None)) == ["X  0.000 0.00 None"]


def test_a_partys_tonnes_are_those_of_all_its_orders():
    [deal] = matched([sale("s", counterparty="X", tonnes=2), sale("t", counterparty="x", tonnes=3)]).deals
    assert counterparties(deal.sides["sell"], str) == {"X": 5}


def test_the_running_total_is_rounded_and_not_each_part():
    purchases = [purchase(name, counterparty=name, tonnes=1) for name in "ABC"]
    assert [each.split()[1] for each in shares_of(*purchases, note("d", tonnes=1))] == ["0.333", "0.334", "0.333"]
