"""What a deal's documents add up to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import ROUND_HALF_EVEN, Context, Decimal
from operator import attrgetter
from typing import Literal

from landing.deals.matching.documents import SIDES, Document, Key, Kind, Settings, Side, comparable

MatchedBy = Literal["reference", "nearness", "operator"]
Stage = Literal["ordered", "delivered", "invoiced"]

_EXACT = Context(prec=60, rounding=ROUND_HALF_EVEN)
_CENTS, _PRICE_PLACES = Decimal("0.01"), Decimal("0.0001")
_ZERO = Decimal(0)
_TONNES, _USD, _KEY = attrgetter("tonnes"), attrgetter("usd"), attrgetter("key")
_DELIVERY_DATE, _TRADED_ON = attrgetter("delivery_date"), attrgetter("traded_on")


def tonnes_of(documents: Iterable[Document]) -> Decimal:
    return sum(map(_TONNES, documents), _ZERO)


def usd_of(documents: Iterable[Document]) -> Decimal:
    return sum(map(_USD, documents), _ZERO)


def cents(usd: Decimal) -> Decimal:
    return _EXACT.quantize(usd, _CENTS)


class DealSide:
    """The buying or the selling of a deal's fuel: the orders and the invoice lines that count."""

    def __init__(self, orders: list[Document], invoices: list[Document], tonnes: Decimal, settings: Settings) -> None:
        """`tonnes` is the deal's quantity."""
        self.orders = orders
        self.fuel_invoices: list[Document] = []
        self.credits: list[Document] = []
        self.ordered_mt = self._ordered_usd = self.invoiced_mt = self.invoiced_usd = _ZERO
        for each in orders:
            self.ordered_mt += each.tonnes
            self._ordered_usd += each.tonnes * each.price.usd if each.price else _ZERO
        for each in invoices:
            self.invoiced_usd += each.usd
            if each.is_credit:
                self.credits.append(each)
            elif not each.is_fee:
                self.fuel_invoices.append(each)
                self.invoiced_mt += each.tonnes
        for each in self.credits:
            self.invoiced_mt -= each.tonnes if self._returns_fuel(each) else _ZERO
        uninvoiced = tonnes - self.invoiced_mt
        accrued = self._at_mean(uninvoiced) if uninvoiced > settings.tolerance(tonnes) else _ZERO
        self.value_usd = cents(_EXACT.add(self.invoiced_usd, accrued))

    @property
    def price_usd_per_mt(self) -> Decimal:
        """The orders' mean by volume."""
        return _EXACT.quantize(self._at_mean(1), _PRICE_PLACES)

    def worth(self, tonnes: Decimal) -> Decimal:
        """Prices tonnes at that mean, which is not rounded first."""
        return cents(self._at_mean(tonnes))

    def _at_mean(self, tonnes: Decimal | int) -> Decimal:
        """A trade that was stored as a fee, and is now declared an order, has no tonnes."""
        return _EXACT.divide(_EXACT.multiply(tonnes, self._ordered_usd), self.ordered_mt or 1)

    def _returns_fuel(self, credit: Document) -> bool:
        """A credit at any other price than the fuel's is a rebate."""
        prices = (each.price for each in (*self.orders, *self.fuel_invoices) if each.price)
        return not credit.is_fee and credit.price is not None and any(map(credit.price.agrees_with, prices))


class Deal:
    """One grade for one ship, with every document that tells of it. At least one of them is an order."""

    def __init__(
        self,
        documents: Iterable[Document],
        matched_by: Mapping[Key, MatchedBy],
        references: Mapping[Key, str],
        settings: Settings,
    ) -> None:
        """`references` has the orders' references as they are compared."""
        self.documents = sorted(documents, key=_KEY)
        self.matched_by = matched_by
        self.tellings = _tellings(self.documents, references, settings)
        """Of each document that several sources tell of, every source's records. The believed ones come first."""

        self.uncounted: set[Key] = set()
        for _, *others in self.tellings:
            self.uncounted.update(each.key for records in others for each in records)
        of: dict[tuple[Kind, Side | None], list[Document]] = {}
        kinds: set[Kind] = set()
        for each in self.documents:
            if each.key not in self.uncounted:
                of.setdefault((each.kind, each.side), []).append(each)
            if not each.is_fee:
                kinds.add(each.kind)
        self.stage: Stage = "invoiced" if "invoice" in kinds else "delivered" if "delivery" in kinds else "ordered"
        sells, buys = of.get(("order", "sell"), []), of.get(("order", "buy"), [])
        self.orders = sells + buys
        """Those that count, the sell side's first."""
        self.deliveries = of.get(("delivery", None), [])
        self.ordered_mt = tonnes_of(sells or buys)
        self.delivered_mt = tonnes_of(self.deliveries) if self.deliveries else None
        self.tonnes = self.ordered_mt if self.delivered_mt is None else self.delivered_mt

        self.sides: dict[Side, DealSide] = {}
        self.invoices_without_order: list[Document] = []
        for side in SIDES:
            invoices = of.get(("invoice", side), [])
            if orders := of.get(("order", side)):
                self.sides[side] = DealSide(orders, invoices, self.tonnes, settings)
            elif invoices:
                self.invoices_without_order += invoices
                self.uncounted.update(map(_KEY, invoices))
        self.value_usd = self.sides["sell" if sells else "buy"].value_usd
        self.margin_usd = self.value_usd - self.sides["buy"].value_usd if sells and buys else None

        self.lowest_order = next(filter(_is_order, self.documents))
        self.key = self.lowest_order.key
        self.vessel, self.port, self.product = self.orders[0].vessel, self.orders[0].port, self.orders[0].product
        if self.deliveries:
            self.date: date = min(each.delivery_date or each.traded_on for each in self.deliveries)
        else:
            self.date = min([*filter(None, map(_DELIVERY_DATE, self.orders))] or map(_TRADED_ON, self.orders))

    @property
    def references(self) -> list[str]:
        """Its orders', each in its first spelling."""
        spellings: dict[str, str] = {}
        for order in self.orders:
            if name := comparable(order.reference):
                spellings.setdefault(name, order.reference)
        return list(spellings.values())

    def worth(self, tonnes: Decimal) -> Decimal:
        """Prices tonnes as the side that gives the deal its value does."""
        return next(iter(self.sides.values())).worth(tonnes)


def _is_order(document: Document) -> bool:
    return document.kind == "order"


def _tellings(
    documents: list[Document], references: Mapping[Key, str], settings: Settings
) -> list[list[list[Document]]]:
    if documents[0].key[0] == documents[-1].key[0]:  # all are of one source
        return []
    told: dict[tuple[Kind, Side | None, str], dict[str, list[Document]]] = defaultdict(dict)
    for each in documents:
        number = each.bdn_number if each.kind == "delivery" else each.invoice_number
        if name := references[each.key] if each.kind == "order" else comparable(number):
            told[each.kind, each.side, name].setdefault(each.key[0], []).append(each)
    return [[by[source] for source in sorted(by, key=settings.rank)] for by in told.values() if len(by) > 1]
