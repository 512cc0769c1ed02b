"""Finds the disagreements that a person must look at."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import islice

import msgspec

from landing.deals.matching.deal import Deal, DealSide, cents, tonnes_of, usd_of
from landing.deals.matching.documents import Document, Key, Settings, Side
from landing.deals.matching.groups import Calendar, Group, of_one_side

_SULPHUR_LIMITS = {"VLSFO": Decimal("0.50"), "ULSFO": Decimal("0.10"), "LSMGO": Decimal("0.10")}
_MOST_LIKELY_DEALS = 5
_NOMINAL_USD_A_TONNE = 600
"""Gives its place in the work list to a delivery that no deal can price."""
_LAST_DAY = date.max.toordinal()


class Break(msgspec.Struct, frozen=True, gc=False):
    """One disagreement. Its code, its side and its first document tell it from all others, whatever its deal's id."""

    code: str
    documents: Sequence[Document]
    usd_at_stake: Decimal
    expected: Decimal | str | None = None
    found: Decimal | str | None = None
    side: Side | None = None
    deal: Key | None = None
    likely_deals: Sequence[Key] = ()
    """Where an unmatched document may belong, or the other deal that this is about."""
    due_on: date | None = None
    """Before this day it is no break yet."""


def within(deal: Deal, settings: Settings) -> list[Break]:
    """Finds the breaks among one deal's own documents."""
    found = [*_retold(deal), *_misplaced(deal)] if len(deal.documents) > 1 else []
    if deal.deliveries:
        found += [*_off_specification(deal), *_short_or_over(deal, settings)]
    for each in deal.invoices_without_order:
        found.append(Break("invoice_without_order", [each], abs(each.usd), None, each.usd, each.side))
    due_on = date.fromordinal(min(deal.date.toordinal() + settings.overdue_days, _LAST_DAY))
    if "delivery" in settings.kinds and not deal.deliveries:
        found.append(Break("not_delivered", deal.orders, abs(deal.value_usd), deal.ordered_mt, due_on=due_on))
    for name, side in deal.sides.items():
        if side.fuel_invoices:
            found += _mispriced(name, side)
            if deal.delivered_mt is not None and (over := side.invoiced_mt - deal.delivered_mt):
                told, figures = [*side.fuel_invoices, *deal.deliveries], (deal.delivered_mt, side.invoiced_mt)
                found.append(Break("invoice_quantity_differs", told, side.worth(abs(over)), *figures, name))
        elif "invoice" in settings.kinds:
            stake = side.worth(deal.tonnes)
            found.append(Break("not_invoiced", side.orders, stake, deal.tonnes, side=name, due_on=due_on))
    return [msgspec.structs.replace(each, deal=deal.key) for each in found]


def one_sided(deals: Mapping[Group, Deal], window_days: int) -> Iterator[Break]:
    """Yields a break for each deal of one side that is near a deal of only the other."""
    sells, buys = of_one_side(deals)
    for groups, opposite in [(sells, buys), (buys, sells)] if sells and buys else []:
        calendar = Calendar(opposite, window_days)
        for group in groups:
            if others := [deals[other].key for other in islice(calendar.near(group), _MOST_LIKELY_DEALS)]:
                deal, side = deals[group], group.orders[0].side
                stake = abs(deal.value_usd)
                yield Break("one_sided", deal.orders, stake, None, deal.ordered_mt, side, deal.key, others)


def possible_duplicates(groups: Sequence[Group], deal_of: Mapping[Key, Deal], window_days: int) -> Iterator[Break]:
    """Yields a break for each deal with an order that another source has too, under another reference."""
    if len({source for source, _ in deal_of}) < 2:
        return
    alike: dict[Hashable, dict[str, dict[Group, Document]]] = defaultdict(dict)
    for group in groups:
        for order in group.orders:
            price = order.price and (order.price.currency, order.price.in_currency)
            by_source = alike[order.vessel, order.grade, order.side, order.tonnes, price]
            by_source.setdefault(order.key[0], {}).setdefault(group, order)
    for by_source in (each for each in alike.values() if len(each) > 1):
        calendars = {source: Calendar(orders, window_days) for source, orders in by_source.items()}
        reported: set[Key] = set()
        for source, orders in by_source.items():
            for group, order in orders.items():
                others = (name for name in by_source if name != source)
                twin = next((by_source[name][near] for name in others for near in calendars[name].near(group)), None)
                if twin and (deal := deal_of[order.key].key) not in reported:
                    reported.add(deal)
                    elsewhere = sorted({deal_of[twin.key].key} - {deal})
                    figures = twin.tonnes, order.tonnes
                    yield Break("possible_duplicate", [order, twin], order.usd, *figures, order.side, deal, elsewhere)


def unmatched(codes: Sequence[tuple[Document, str]], deals: Mapping[Group, Deal], window_days: int) -> Iterator[Break]:
    """Yields a break for each unmatched document, with the nearest deals for its ship and grade."""
    if not codes:
        return
    calendars = [
        Calendar(deals, window_days, by_port=True),
        Calendar(deals, window_days),
        Calendar(deals, 10 * window_days + 1),
    ]
    for document, code in codes:
        lists = [] if document.is_fee else [calendar.near(Group([document])) for calendar in calendars]
        found = dict.fromkeys(deals[group] for groups in lists for group in islice(groups, _MOST_LIKELY_DEALS))
        likely = list(found)[:_MOST_LIKELY_DEALS]
        stake = abs(document.usd)
        if document.kind == "delivery":
            stake = likely[0].worth(document.tonnes) if likely else cents(document.tonnes * _NOMINAL_USD_A_TONNE)
        amount = document.usd if document.is_fee else document.tonnes
        yield Break(code, [document], stake, None, amount, document.side, likely_deals=[deal.key for deal in likely])


def _retold(deal: Deal) -> Iterator[Break]:
    for believed, *others in deal.tellings:
        for records in others:
            told, tonnes = [*records, *believed], (tonnes_of(believed), tonnes_of(records))
            is_delivery, side = records[0].kind == "delivery", records[0].side
            stake = abs(deal.worth(tonnes[0] - tonnes[1]) if is_delivery else usd_of(believed) - usd_of(records))
            if tonnes[0] != tonnes[1]:
                yield Break("sources_differ", told, stake, *tonnes, side)
            elif odd := _at_other_prices(records, believed):
                yield Break("sources_differ", told, stake, *_prices(believed[0], odd[0]), side)
            elif _fees_of(believed) != _fees_of(records):
                yield Break("sources_differ", told, stake, usd_of(believed), usd_of(records), side)


def _misplaced(deal: Deal) -> Iterator[Break]:
    elsewhere: dict[str, list[Document]] = defaultdict(list)
    for each in deal.documents:
        if each.port and each.port != deal.port:
            elsewhere[each.port].append(each)
    for port, documents in elsewhere.items():
        yield Break("port_differs", [*documents, deal.orders[0]], abs(deal.value_usd), deal.port, port)


def _off_specification(deal: Deal) -> Iterator[Break]:
    for delivery in (each for each in deal.deliveries if each.sulphur_percent is not None):
        limit, order = min(
            ((_SULPHUR_LIMITS.get(each.product, Decimal(100)), each) for each in deal.orders), key=lambda pair: pair[0]
        )
        if (sulphur := delivery.sulphur_percent or Decimal(0)) > limit:
            yield Break("sulphur_too_high", [delivery, order], deal.worth(delivery.tonnes), limit, sulphur)


def _short_or_over(deal: Deal, settings: Settings) -> Iterator[Break]:
    """Where both sides ordered the same, one delivery that is off is one break."""
    delivered, judged = deal.tonnes, set()
    for name, side in deal.sides.items():
        least = sum((each.least_tonnes or each.tonnes for each in side.orders), Decimal(0))
        most = sum((each.most_tonnes or each.tonnes for each in side.orders), Decimal(0))
        nearest = min(max(delivered, least), most)
        if (off := abs(delivered - nearest)) > settings.tolerance(nearest) and nearest not in judged:
            judged.add(nearest)
            yield Break("quantity_differs", [*deal.deliveries, *side.orders], side.worth(off), nearest, delivered, name)


def _mispriced(name: Side, side: DealSide) -> Iterator[Break]:
    """A credit reverses one invoice: one for its dollars, or for its tonnes at its price."""
    credits = list(side.credits)
    for invoice in _at_other_prices(side.fuel_invoices, side.orders):
        if reversal := next((credit for credit in credits if _reverses(credit, invoice)), None):
            credits.remove(reversal)
            continue
        order = min(side.orders, key=lambda order: abs(_usd_a_tonne(order) - _usd_a_tonne(invoice)))
        stake = cents(invoice.tonnes * abs(_usd_a_tonne(order) - _usd_a_tonne(invoice)))
        yield Break("price_differs", [invoice, order], stake, *_prices(order, invoice), name)


def _reverses(credit: Document, invoice: Document) -> bool:
    return credit.usd == -invoice.usd or (credit.tonnes == invoice.tonnes and not _at_other_prices([credit], [invoice]))


def _at_other_prices(documents: Sequence[Document], others: Sequence[Document]) -> list[Document]:
    prices = {each.price for each in others if each.price}
    return [each for each in documents if prices and each.price and not any(map(each.price.agrees_with, prices))]


def _fees_of(documents: Sequence[Document]) -> Decimal:
    return usd_of(each for each in documents if each.is_fee)


def _usd_a_tonne(document: Document) -> Decimal:
    return document.price.usd if document.price else Decimal(0)


def _prices(one: Document, other: Document) -> tuple[Decimal, Decimal]:
    """Gives both prices as they were compared."""
    if one.price and other.price and one.price.currency == other.price.currency:
        return one.price.in_currency, other.price.in_currency
    return _usd_a_tonne(one), _usd_a_tonne(other)
