"""What became of the demo's purchases: each was sold on, delivered and invoiced, though not always without a hitch."""

import random
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice

from sources import feeds, odata, trades
from sources.trades import Trade

# As many as demo.toml pulls.
_DESK_PURCHASES, _ERP_PURCHASES = 25, 20
_CUSTOMERS = [
    "Petrel Container Line",
    "Kittiwake Tankers",
    "Nordvind Rederi A/S",
    "Sandpiper Bulk Carriers",
    "Cormorant & Tern Shipping",
]
_SULPHUR = {"VLSFO": "0.47", "HSFO": "3.10", "MGO": "0.08", "LSMGO": "0.07"}


@dataclass(frozen=True)
class Stem:
    """One grade for one ship, from its purchase to its invoices."""

    number: int
    purchase: Trade
    purchase_reference: str
    sale_reference: str
    customer: str
    sale_price: Decimal
    delivered_on: date
    delivered: Decimal
    sulphur: Decimal
    billed: Decimal
    """The tonnes on the supplier's invoice."""
    billed_price: Decimal
    has_delivery_note: bool = True
    is_customer_billed: bool = True
    barging_usd: Decimal = Decimal(0)
    credited: Decimal = Decimal(0)
    """The tonnes that the supplier has since credited."""

    @property
    def bdn_number(self) -> str:
        return f"BDN-{26_000 + self.number}"


@cache
def all_stems() -> list[Stem]:
    desk = islice(trades.generate("desk", 0), _DESK_PURCHASES)
    erp = islice(trades.generate("erp", 0), _ERP_PURCHASES)
    purchases = [
        *((feeds.desk_record(trade, 0)["tradeReference"], trade) for trade in desk),
        *((feeds.erp_record(trade, 0)["deal_id"], trade) for trade in erp),
        *odata.standing(),
    ]
    return [_with_its_hitch(_stem(number, *purchase)) for number, purchase in enumerate(purchases, 1)]


def _stem(number: int, reference: str, purchase: Trade) -> Stem:
    dice = random.Random(f"stem {number}")
    delivered = round(purchase.tonnes * Decimal(dice.randrange(985, 1010)) / 1000, 2)
    return Stem(
        number=number,
        purchase=purchase,
        purchase_reference=reference,
        sale_reference=reference,
        customer=random.Random(purchase.imo).choice(_CUSTOMERS),
        sale_price=purchase.price + Decimal(dice.randrange(500, 1500, 25)).scaleb(-2),
        delivered_on=purchase.traded_at.date() + timedelta(days=dice.randrange(3, 14)),
        delivered=delivered,
        sulphur=Decimal(_SULPHUR[purchase.grade]),
        billed=delivered,
        billed_price=purchase.price,
    )


def _with_its_hitch(stem: Stem) -> Stem:
    short = round(stem.purchase.tonnes * Decimal("0.88"), 2)
    hitches = {
        1: replace(stem, billed_price=stem.billed_price + 9, barging_usd=Decimal(3500)),
        2: replace(stem, delivered=short, billed=short),
        3: replace(stem, billed=stem.delivered + 12),
        4: replace(stem, billed=stem.delivered + 20, credited=Decimal(20)),
        5: replace(stem, sale_reference="S-0-000005"),
        7: replace(stem, sulphur=Decimal("0.54")),
        8: replace(stem, is_customer_billed=False),
        9: replace(stem, has_delivery_note=False),
        10: replace(stem, customer=stem.customer.removesuffix(" A/S")),
    }
    return hitches.get(stem.number, stem)
