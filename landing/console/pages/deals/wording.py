"""A break in a controller's words."""

from decimal import Decimal
from typing import Any, NamedTuple

from landing.deals.schemas import BreakRecord


class Wording(NamedTuple):
    title: str
    sentence: str
    rows: tuple[str, ...] = ()
    """Those of the comparison in which the documents disagree."""


BY_CODE = {
    "no_order": Wording("No order", "This {kind} is near no deal, so it counts in no total."),
    "ambiguous_match": Wording("Several deals fit", "This {kind} is near several deals, so it counts in no total."),
    "no_side": Wording("No side", "This {kind} is neither a purchase nor a sale. Give its source a side."),
    "one_sided": Wording("One side only", "This {trade} of {found} t is near a deal that has only the other side."),
    "possible_duplicate": Wording(
        "Possible duplicate", "Two sources have a {trade} of {found} t at one price, and both count.", ("Reference",)
    ),
    "sources_differ": Wording(
        "Sources differ",
        "One source says {found} of this {kind}, and the one that counts {expected}.",
        ("Tonnes", "USD a tonne", "USD"),
    ),
    "quantity_differs": Wording(
        "Delivered quantity", "{found} t were delivered, and the {trade} was for {expected} t.", ("Tonnes",)
    ),
    "invoice_quantity_differs": Wording(
        "Invoiced quantity", "The {trade} is invoiced for {found} t, and {expected} t were delivered.", ("Tonnes",)
    ),
    "price_differs": Wording(
        "Price", "The {trade} is invoiced at {found} a tonne, and was agreed at {expected}.", ("USD a tonne",)
    ),
    "port_differs": Wording("Port", "This {kind} names {found}, and the order {expected}.", ("Port",)),
    "sulphur_too_high": Wording(
        "Sulphur", "The fuel has {found}% sulphur, and its grade allows {expected}%.", ("Sulphur", "Grade")
    ),
    "invoice_without_order": Wording(
        "Invoice without order", "The deal has no {trade}, so this invoice counts for nothing.", ("USD",)
    ),
    "not_delivered": Wording("Not delivered", "{expected} t were ordered, and no delivery note has come."),
    "not_invoiced": Wording("Not invoiced", "The {trade} of {expected} t has no invoice."),
}
TRADES = {"buy": "purchase", "sell": "sale", None: "deal"}
KINDS = {"order": "order", "delivery": "delivery note", "invoice": "invoice"}


def sentence(record: BreakRecord) -> str:
    kind, trade = KINDS[record.documents[0].document], TRADES[record.side]
    figures = {"found": _figure(record.found), "expected": _figure(record.expected)}
    return BY_CODE[record.code].sentence.format(kind=kind, trade=trade, **figures)


def _figure(value: Any) -> str:
    return f"{Decimal(value).normalize():,f}" if isinstance(value, int | Decimal) else str(value)
