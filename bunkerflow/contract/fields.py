"""The one table of a trade's fields. Reading, the event's JSON, the stores' columns and the reference follow from it.

To add an optional field, add a line to `Payload` and make the migration.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Annotated, Any, get_type_hints

import msgspec


class Document(StrEnum):
    ORDER = "order"
    DELIVERY = "delivery"
    INVOICE = "invoice"


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"


class Kind(Enum):
    """What a field holds. It decides the rule that reads the field, and the type that stores it."""

    TEXT = auto()
    REFERENCE = auto()
    PARTY = auto()
    SHIP = auto()
    PORT = auto()
    GRADE = auto()
    TONNES = auto()
    PRICE = auto()
    TOTAL = auto()
    TIME = auto()
    DATE = auto()
    DOCUMENT = auto()
    SIDE = auto()
    PERCENT = auto()
    AMOUNT = auto()
    FOREIGN_PRICE = auto()


DIGITS = {
    Kind.TONNES: (12, 3),
    Kind.PRICE: (12, 4),
    Kind.TOTAL: (15, 2),
    Kind.PERCENT: (7, 4),
    Kind.AMOUNT: (15, 2),
    Kind.FOREIGN_PRICE: (15, 4),
}
"""By kind of amount, its digits in all and after the point. SQLite reads up to 15 back exactly."""
CHOICES: dict[Kind, tuple[str, ...]] = {Kind.DOCUMENT: tuple(map(str, Document)), Kind.SIDE: tuple(map(str, Side))}


@dataclass(frozen=True)
class Field:
    kind: Kind
    other_names: str = ""
    """What sources also call it, in the order in which they win, with spaces between."""
    documents: str = ""
    """For an optional field, the kinds of document that have it. Only schema version 2 carries such a field."""
    is_read: bool = True
    """Whether sources send it. Otherwise it is worked out."""
    name: str = ""
    column: str = ""

    @cached_property
    def required(self) -> bool:
        """Whether every trade of a source without `document` has it."""
        return not self.documents

    @cached_property
    def step(self) -> Decimal | None:
        """The last place of an amount. None for any other field."""
        return Decimal(1).scaleb(-DIGITS[self.kind][1]) if self.kind in DIGITS else None


_ANY = " ".join(Document)


class Payload(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """What a trade says. Stored digests rest on the order of the fields: add one only at the end.

    A required field is None only in a document that can do without it, as a delivery can without a price.
    """

    trade_reference: Annotated[str | None, Field(Kind.REFERENCE, "tradeRef dealId")]
    vessel_imo: Annotated[str | None, Field(Kind.SHIP, "imo imoNumber imoNo vessel")]
    port: Annotated[str | None, Field(Kind.PORT, "portCode locode unlocode deliveryPort")]
    product: Annotated[str | None, Field(Kind.GRADE, "grade fuelGrade productCode")]
    quantity_mt: Annotated[Decimal | None, Field(Kind.TONNES, "quantity qty volumeMt qtyMt")]
    price_usd_per_mt: Annotated[
        Decimal | None,
        Field(Kind.PRICE, "priceUsdMt pricePerMt priceMt price unitPrice priceUsd unitPriceUsd unitPriceUsdMt"),
    ]
    counterparty: Annotated[str | None, Field(Kind.PARTY, "supplier seller")]
    traded_at_utc: Annotated[datetime, Field(Kind.TIME, "tradedAt timestamp tradeDate")]
    total_usd: Annotated[Decimal | None, Field(Kind.TOTAL, is_read=False)]

    document: Annotated[str | None, Field(Kind.DOCUMENT, "", _ANY, is_read=False)] = None
    side: Annotated[str | None, Field(Kind.SIDE, "buySell direction", "order invoice")] = None
    delivery_date: Annotated[date | None, Field(Kind.DATE, "eta deliveredAt", _ANY)] = None
    quantity_min_mt: Annotated[Decimal | None, Field(Kind.TONNES, "", "order")] = None
    quantity_max_mt: Annotated[Decimal | None, Field(Kind.TONNES, "", "order")] = None
    bdn_number: Annotated[str | None, Field(Kind.REFERENCE, "bdnNo bdn", _ANY)] = None
    sulphur_percent: Annotated[Decimal | None, Field(Kind.PERCENT, "sulphur sulfur sulfurPercent", _ANY)] = None
    invoice_number: Annotated[str | None, Field(Kind.REFERENCE, "invoiceNo", _ANY)] = None
    invoice_type: Annotated[str | None, Field(Kind.TEXT, "documentType", _ANY)] = None
    amount_usd: Annotated[Decimal | None, Field(Kind.AMOUNT, "netAmount netAmountUsd amount", "invoice")] = None
    # The price as it was agreed. Both are None if that was in US dollars.
    price_currency: Annotated[str | None, Field(Kind.TEXT, "", _ANY, is_read=False)] = None
    price_in_currency: Annotated[Decimal | None, Field(Kind.FOREIGN_PRICE, "", _ANY, is_read=False)] = None

    @property
    def is_whole(self) -> bool:
        """Whether it has every value that its kind of document needs."""
        needed = NEEDED.get(self.document or "")
        return needed is not None and all(getattr(self, BY_NAME[name].column) is not None for name in needed)

    def to_json(self) -> dict[str, Any]:
        values = zip(FIELDS if self.document else REQUIRED, msgspec.structs.astuple(self), strict=False)
        return {field.name: _in_json(value) for field, value in values}


FIELDS: tuple[Field, ...] = tuple(
    replace(hint.__metadata__[0], name=name, column=column)
    for name, (column, hint) in zip(
        Payload.__struct_encode_fields__, get_type_hints(Payload, include_extras=True).items(), strict=True
    )
)
BY_NAME = {field.name: field for field in FIELDS}
REQUIRED = tuple(field for field in FIELDS if field.required)
OPTIONAL = FIELDS[len(REQUIRED) :]

_READ = frozenset(field.name for field in REQUIRED if field.is_read)
NEEDED = {
    "": _READ,
    Document.ORDER: _READ | {"side"},
    Document.DELIVERY: _READ - {"tradeReference", "priceUsdPerMt", "counterparty"},
    Document.INVOICE: frozenset({"tradeReference", "counterparty", "tradedAtUtc", "side", "amountUsd"}),
}
"""By kind of document, or blank for none, the fields that are never null. An invoice's line may be a mere fee."""


def as_text(field: Field, value: Any) -> str:
    """Writes a value in its one spelling: an amount with all its places, a time in UTC."""
    return iso(value) if isinstance(value, datetime) else str(value.quantize(field.step) if field.step else value)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()


def _in_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        digits = str(value)
        return msgspec.Raw(digits.rstrip("0").rstrip(".") if "." in digits else digits)
    if isinstance(value, date):
        return iso(value) if isinstance(value, datetime) else value.isoformat()
    return value
