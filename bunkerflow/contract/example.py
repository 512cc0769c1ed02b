"""The trade that the greeting and the API docs show."""

from typing import Any

EXAMPLE_SUBMISSION: dict[str, Any] = {
    "sourceSystem": "desk",
    "sourceRecordId": "D-500001",
    "fields": {
        "tradeReference": "D-500001",
        "vesselImo": "9074729",
        "port": "DKFRC",
        "product": "VLSFO",
        "quantityMt": 850.5,
        "priceUsdPerMt": 612.25,
        "counterparty": "Skagen Marine Fuels",
        "tradedAtUtc": "2026-08-01T08:30:00Z",
    },
}
