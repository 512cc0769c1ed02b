"""The trades that every benchmark uses: in no order over 30 days, 85% new, 10% exact repeats and 5% invalid."""

import json
import random
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

_START = datetime(2026, 7, 1, tzinfo=UTC)
_SECONDS = 30 * 24 * 3600
_PORTS = ["SGSIN", "NLRTM", "AEFJR", "DKFRC", "USHOU", "GIGIB", "BEANR", "HKHKG"]
_GRADES = ["VLSFO", "HSFO", "MGO", "LSMGO"]
_SUPPLIERS = ["Skagen Marine Fuels", "Ærø Bunkerstation", "Tidewrack Energy", "Halyard & Keel Fuels"]
_FLEET_SIZE = 5_000


class Totals(NamedTuple):
    """What a store must hold afterwards."""

    rows: int
    trades: int
    tonnes: Decimal


@dataclass
class Trades:
    """Iterating gives the same lines every time. `totals` is right once it has ended."""

    count: int
    totals: Totals | None = None

    def __iter__(self) -> Iterator[bytes]:
        dice = random.Random(1)
        fleet = [_imo(serial) for serial in dice.sample(range(900_000, 990_000), _FLEET_SIZE)]
        sound: deque[bytes] = deque(maxlen=20_000)
        new, tonnes = 0, Decimal(0)
        for number in range(self.count):
            roll = dice.random()
            if roll < 0.10 and sound:
                yield dice.choice(sound)
                continue
            imo, quantity = dice.choice(fleet), Decimal(dice.randrange(500, 30_000)).scaleb(-1)
            traded_at = _START + timedelta(seconds=dice.randrange(_SECONDS))
            record = {
                "sourceRecordId": f"B-{number}",
                "tradeReference": f"D-{500_000 + number}",
                "vesselImo": imo if roll < 0.95 else f"{imo[:6]}{(int(imo[6]) + 1) % 10}",
                "port": dice.choice(_PORTS),
                "product": dice.choice(_GRADES),
                "quantityMt": str(quantity),
                "priceUsdPerMt": str(Decimal(dice.randrange(45_000, 90_000)).scaleb(-2)),
                "counterparty": dice.choice(_SUPPLIERS),
                "tradedAtUtc": traded_at.isoformat(),
            }
            line = json.dumps(record, ensure_ascii=False).encode()
            if roll < 0.95:
                new, tonnes = new + 1, tonnes + quantity
                sound.append(line)
            yield line
        self.totals = Totals(new, new, tonnes)

    def write(self, folder: Path) -> Path:
        path = folder / f"trades-{self.count}.jsonl"
        with path.open("wb") as file:
            file.writelines(line + b"\n" for line in self)
        return path


def _imo(serial: int) -> str:
    return f"{serial}{sum(int(digit) * (7 - place) for place, digit in enumerate(str(serial))) % 10}"
