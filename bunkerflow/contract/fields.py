"""The one table of a trade's fields. Reading, the event's JSON, the stores' columns and the reference follow from it.

To add an optional field, add a line to `Payload` and make the migration.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, get_type_hints

import msgspec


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


DIGITS = {Kind.TONNES: (12, 3), Kind.PRICE: (12, 4), Kind.TOTAL: (15, 2)}
"""By kind of amount, its digits in all and after the point. SQLite reads up to 15 back exactly."""


@dataclass(frozen=True)
class Field:
    kind: Kind
    other_names: str = ""
    """What sources also call it, in the order in which they win, with spaces between."""
    required: bool = True
    """An optional field is left out of the JSON and the content digest where it has no value."""
    name: str = ""
    column: str = ""

    @property
    def is_read(self) -> bool:
        """Whether sources send it. A total is worked out."""
        return self.kind is not Kind.TOTAL

    @cached_property
    def step(self) -> Decimal | None:
        """The last place of an amount. None for any other field."""
        return Decimal(1).scaleb(-DIGITS[self.kind][1]) if self.kind in DIGITS else None


class Payload(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """What a trade says. Stored digests rest on the order of the required fields: never change it."""

    trade_reference: Annotated[str, Field(Kind.REFERENCE, "tradeRef dealId")]
    vessel_imo: Annotated[str, Field(Kind.SHIP, "imo imoNumber imoNo vessel")]
    port: Annotated[str, Field(Kind.PORT, "portCode locode unlocode deliveryPort")]
    product: Annotated[str, Field(Kind.GRADE, "grade fuelGrade productCode")]
    quantity_mt: Annotated[Decimal, Field(Kind.TONNES, "quantity qty volumeMt qtyMt")]
    price_usd_per_mt: Annotated[
        Decimal,
        Field(Kind.PRICE, "priceUsdMt pricePerMt priceMt price unitPrice priceUsd unitPriceUsd unitPriceUsdMt"),
    ]
    counterparty: Annotated[str, Field(Kind.PARTY, "supplier seller")]
    traded_at_utc: Annotated[datetime, Field(Kind.TIME, "tradedAt timestamp tradeDate")]
    total_usd: Annotated[Decimal, Field(Kind.TOTAL)]

    def to_json(self) -> dict[str, Any]:
        values = zip(FIELDS, msgspec.structs.astuple(self), strict=True)
        return {field.name: _in_json(value) for field, value in values if field.required or value is not None}


FIELDS: tuple[Field, ...] = tuple(
    replace(hint.__metadata__[0], name=name, column=column)
    for name, (column, hint) in zip(
        Payload.__struct_encode_fields__, get_type_hints(Payload, include_extras=True).items(), strict=True
    )
)
BY_NAME = {field.name: field for field in FIELDS}


def as_text(field: Field, value: Any) -> str:
    """Writes a value in its one spelling: an amount with all its places, a time in UTC."""
    return iso(value) if isinstance(value, datetime) else str(value.quantize(field.step) if field.step else value)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()


def _in_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        digits = str(value)
        return msgspec.Raw(digits.rstrip("0").rstrip(".") if "." in digits else digits)
    return iso(value) if isinstance(value, datetime) else value
