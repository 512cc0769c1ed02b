"""What a deal's documents add up to."""

from decimal import Decimal

import pytest

from tests.landing.deals.matching.papers import credit, fee, invoice, matched, note, purchase, sale


def deal_of(*documents, **settings):
    [deal] = matched(documents, **settings).deals
    return deal


def test_a_deal_is_named_by_its_lowest_order_and_described_by_its_sale():
    bought = purchase("b", reference="t 1", product="MGO", port="NLRTM")
    sold = [sale("s", product="LSMGO"), sale("t", product="MGO", reference="", bdn_number="7")]
    deal = deal_of(bought, *sold, note("a", product="MGO", bdn_number="7"))
    assert (deal.key, deal.vessel, deal.port, deal.product) == (bought.key, "1", "SGSIN", "LSMGO")
    assert deal.references == ["T-1"]
    assert deal_of(purchase("b", reference="P-1"), sale("s")).references == ["T-1", "P-1"]


def test_a_sides_price_is_the_mean_by_volume_and_its_value_is_rounded_once():
    side = deal_of(sale("s", price=600), sale("t", tonnes=2000, price=601), note("d", tonnes=2999)).sides["sell"]
    assert (side.ordered_mt, str(side.price_usd_per_mt), str(side.value_usd)) == (3000, "600.6667", "1801399.33")


@pytest.mark.parametrize(
    ("invoices", "tonnes", "usd"),
    [
        ([invoice("i", tonnes=950)], 950, 950 * 612),
        ([invoice("i", tonnes=949)], 949, 612_000),
        ([invoice("i"), fee("f")], 1000, 613_500),
        ([invoice("i"), credit("k", tonnes=10), credit("l", tonnes=20)], 970, 970 * 612),
        ([invoice("i", price=620), credit("k", tonnes=10, price=620)], 990, 990 * 620),
        ([invoice("i"), credit("k", price=2)], 1000, 610_000),
        ([invoice("i"), credit("k", tonnes=10, price=None, usd=Decimal(-50))], 1000, 611_950),
        ([invoice("i"), fee("k", -612, is_credit=True, tonnes=1, price=612)], 1000, 999 * 612),
    ],
)
def test_a_side_is_worth_its_invoices_and_what_is_not_yet_invoiced(invoices, tonnes, usd):
    side = deal_of(sale("s"), *invoices).sides["sell"]
    assert (side.invoiced_mt, side.value_usd) == (tonnes, usd)


def test_an_order_without_tonnes_is_worth_nothing():
    side = deal_of(sale("s", tonnes=0, price=None), note("d")).sides["sell"]
    assert (side.price_usd_per_mt, side.value_usd) == (0, 0)


def test_a_fee_does_not_make_a_deal_invoiced():
    assert deal_of(sale("s"), fee("f")).stage == "ordered"


@pytest.mark.parametrize(("sources", "uncounted"), [(["ledger", "erp"], "i"), (["ledger"], "i"), ([], "j")])
def test_of_two_tellings_the_first_configured_source_counts_and_else_the_first_by_name(sources, uncounted):
    tellings = invoice("i", invoice_number="A-7"), invoice("j", source="ledger", invoice_number="a7")
    deal = deal_of(sale("s"), *tellings, sources=sources)
    assert ([name for _, name in deal.uncounted], deal.value_usd) == ([uncounted], 612_000)


def test_invoices_on_a_side_without_an_order_do_not_count():
    deal = deal_of(sale("s"), invoice("i", "buy"))
    assert (deal.uncounted, list(deal.sides), deal.margin_usd) == ({("erp", "i")}, ["sell"], None)
