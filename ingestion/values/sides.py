"""Whether an order or an invoice is for a purchase or for a sale."""

from typing import Any

from bunkerflow.contract.fields import Side
from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.text import read_name

_SIDES = {"buy": Side.BUY, "b": Side.BUY, "purchase": Side.BUY, "sell": Side.SELL, "s": Side.SELL, "sale": Side.SELL}


def read_side(value: Any) -> str:
    text = read_name(value, "unknown_side")
    if side := _SIDES.get(text.casefold()):
        return side.value
    raise BadValue("unknown_side", f"{quote(text)} is not a side: buy (B, purchase) or sell (S, sale).")
