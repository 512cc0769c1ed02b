"""The simulated port feed: what a harbour's meters would put on Kafka."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sources import trades

TOPIC = "bunker.trades.raw"


def records(good: int, bad: int, seed: int) -> Iterator[dict[str, Any]]:
    """The good ones first. A bad one has a wrong IMO check digit."""
    for trade in islice(trades.generate("port", seed), good + bad):
        yield {
            "sourceRecordId": f"PORT-{seed}-{trade.number}",
            "tradeRef": f"P-{seed}-{trade.number:06d}",
            "imo": trade.imo if trade.number <= good else trade.mistyped_imo,
            "locode": trade.port,
            "grade": trade.grade,
            "qty": trade.tonnes,
            "pricePerMt": trade.price,
            "seller": trade.supplier,
            "timestamp": int(trade.traded_at.timestamp()),
        }
