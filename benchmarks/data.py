"""What the benchmarks import: trades in no order over 30 days, and the documents of whole deals."""

import csv
import json
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import chain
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
    """85% are new, 10% exact repeats and 5% invalid.

    Iterating gives the same lines every time. `totals` is right once it has ended.
    """

    count: int
    amended: float = 0
    """The share of the records that, in place of a new trade, give a recent one another quantity."""
    totals: Totals | None = None

    def __iter__(self) -> Iterator[bytes]:
        dice = random.Random(1)
        fleet = _fleet(dice)
        sound: deque[bytes] = deque(maxlen=20_000)
        amendable: deque[dict[str, str]] = deque(maxlen=20_000)
        new, amendments, tonnes = 0, 0, Decimal(0)
        for number in range(self.count):
            roll = dice.random()
            if roll < 0.10 and sound:
                yield dice.choice(sound)
                continue
            if roll < 0.10 + self.amended and amendable:
                record = amendable.popleft()
                quantity = Decimal(record["quantityMt"]) + 1
                amendments, tonnes = amendments + 1, tonnes + quantity
                yield _line(record | {"quantityMt": str(quantity), "sourceVersion": "2"})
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
            if self.amended:  # within one file, only a version tells an amendment from a conflict
                record["sourceVersion"] = "1"
            line = _line(record)
            if roll < 0.95:
                new, tonnes = new + 1, tonnes + quantity
                # A repeat of a trade that has since been amended would be no plain duplicate.
                if self.amended and number % 2:
                    amendable.append(record)
                else:
                    sound.append(line)
            yield line
        self.totals = Totals(new + amendments, new, tonnes)

    def write(self, folder: Path) -> Path:
        path = folder / f"trades-{self.count}{'-amended' if self.amended else ''}.jsonl"
        with path.open("wb") as file:
            file.writelines(line + b"\n" for line in self)
        return path

    def write_csv(self, folder: Path) -> Path:
        path, records = folder / f"trades-{self.count}.csv", map(json.loads, self)
        with path.open("w", encoding="utf-8", newline="") as file:
            first = next(records)
            csv.writer(file).writerows(chain([first, first.values()], map(dict.values, records)))
        return path


def write_documents(deals: int, folder: Path) -> tuple[dict[str, Path], Totals]:
    """Writes a file for each kind of document. A deal is bought, sold, delivered, and invoiced on both sides."""
    dice, tonnes = random.Random(1), Decimal(0)
    fleet, lines = _fleet(dice), defaultdict(list)
    for number in range(deals):
        day, quantity = _START.date() + timedelta(dice.randrange(30)), Decimal(dice.randrange(500, 30_000)).scaleb(-1)
        fuel = {"vesselImo": dice.choice(fleet), "port": dice.choice(_PORTS), "product": dice.choice(_GRADES)}
        fuel |= {"tradeReference": f"D-{number}", "quantityMt": str(quantity), "deliveryDate": str(day)}
        lines["delivery"].append(fuel | dict.fromkeys(["sourceRecordId", "bdnNumber"], f"N-{number}"))
        price, tonnes = dice.randrange(450, 900), tonnes + quantity
        for side, party, margin in [("buy", dice.choice(_SUPPLIERS), 0), ("sell", "Havørn Shipping", 10)]:
            terms = fuel | {"sourceRecordId": f"{side}-{number}", "side": side, "counterparty": party}
            terms["priceUsdPerMt"] = str(price + margin)
            lines["order"].append(terms | {"tradedAtUtc": f"{day - timedelta(4)}T08:00:00Z"})
            billed = {"tradedAtUtc": f"{day + timedelta(4)}T08:00:00Z", "invoiceNumber": terms["sourceRecordId"]}
            lines["invoice"].append(terms | billed)
    paths = {kind: folder / f"{kind}.jsonl" for kind in lines}
    for kind, records in lines.items():
        paths[kind].write_bytes(b"".join(_line(record) + b"\n" for record in records))
    return paths, Totals(deals, deals, tonnes)


def _fleet(dice: random.Random) -> list[str]:
    return [_imo(serial) for serial in dice.sample(range(900_000, 990_000), _FLEET_SIZE)]


def _line(record: dict[str, str]) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode()


def _imo(serial: int) -> str:
    return f"{serial}{sum(int(digit) * (7 - place) for place, digit in enumerate(str(serial))) % 10}"
