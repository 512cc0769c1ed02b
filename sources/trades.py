"""Made-up trades, the same for the same seed. The companies are invented, and the ship numbers random."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

_FIRST_DAY = datetime(2026, 8, 1, tzinfo=UTC)
_DAYS = 7
_FLEET_SIZE = 60
_PORTS = ["SGSIN", "NLRTM", "AEFJR", "DKFRC", "USHOU", "GIGIB"]
_SUPPLIERS = [
    "Skagen Marine Fuels",
    "Ærø Bunkerstation",
    "Tidewrack Energy",
    "Lanternfish Bunkering",
    "Halyard & Keel Fuels",
]
# The usual price in dollars a tonne, and the largest usual stem in tonnes.
_GRADES = {"VLSFO": (610, 2500), "HSFO": (500, 3000), "MGO": (815, 250), "LSMGO": (840, 200)}


@dataclass(frozen=True)
class Trade:
    number: int
    imo: str
    port: str
    grade: str
    tonnes: Decimal
    price: Decimal
    supplier: str
    traded_at: datetime

    @property
    def mistyped_imo(self) -> str:
        return f"{self.imo[:6]}{(int(self.imo[6]) + 1) % 10}"


def _imo(serial: int) -> str:
    check = sum(int(digit) * (7 - place) for place, digit in enumerate(str(serial))) % 10
    return f"{serial}{check}"


_FLEET = [_imo(serial) for serial in random.Random("fleet").sample(range(900_000, 990_000), _FLEET_SIZE)]


def generate(system: str, seed: int) -> Iterator[Trade]:
    """Without end, numbered from 1."""
    dice = random.Random(f"{system} {seed}")
    for number in count(1):
        grade = dice.choice(list(_GRADES))
        usual_price, largest_stem = _GRADES[grade]
        yield Trade(
            number=number,
            imo=dice.choice(_FLEET),
            port=dice.choice(_PORTS),
            grade=grade,
            tonnes=Decimal(dice.randrange(largest_stem, largest_stem * 10)).scaleb(-1),
            price=Decimal(usual_price * 100 + dice.randrange(-3000, 3000, 25)).scaleb(-2),
            supplier=dice.choice(_SUPPLIERS),
            traded_at=_FIRST_DAY + timedelta(minutes=dice.randrange(_DAYS * 24 * 60)),
        )
