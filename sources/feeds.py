"""How each simulated system spells a trade."""

from decimal import Decimal
from typing import Any

from sources.trades import Trade

_MISTYPED_EVERY = 7


def desk_record(trade: Trade, seed: int) -> dict[str, Any]:
    return {
        "sourceRecordId": f"DESK-{seed}-{trade.number}",
        "tradeReference": f"T-{seed}-{trade.number:06d}",
        "vesselImo": trade.imo,
        "port": trade.port,
        "product": trade.grade,
        "quantityMt": trade.tonnes,
        "priceUsdPerMt": trade.price,
        "counterparty": trade.supplier,
        "tradedAtUtc": trade.traded_at.isoformat(),
    }


def erp_record(trade: Trade, seed: int) -> dict[str, Any]:
    return {
        "sourceRecordId": f"ERP-{seed}-{trade.number}",
        "deal_id": f"D-{seed}-{trade.number:06d}",
        "imo_number": trade.imo if trade.number % _MISTYPED_EVERY else trade.mistyped_imo,
        "port_code": trade.port.lower(),
        "fuel_grade": trade.grade.lower(),
        "volume_mt": with_comma(trade.tonnes),
        "unit_price": with_comma(trade.price),
        "supplier": trade.supplier,
        "trade_date": f"{trade.traded_at:%Y-%m-%d %H:%M:%S}",
    }


def with_comma(amount: Decimal) -> str:
    return str(amount).replace(".", ",")
