"""A batch is read as columns, with casts and blocks. It must give what its records give one at a time, by the rules."""

import json
import random
from datetime import UTC, datetime

import pytest

from bunkerflow.contract import events, tables
from ingestion.config import Config, port_list
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.parsing import parse_record, parse_records
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import Block, Places

NOW = datetime(2026, 9, 1, tzinfo=UTC)
ODD = [None, True, [], [1], {"a": "EUR"}, "", " ", "\u200b", "n/a", "-", "\0", "\ud800", "x" * 201, "1" * 201, 'a"b\\1']
SOURCES = [
    {},
    {"decimal": ","},
    {"decimal": ".", "timezone": "Europe/Copenhagen"},
    {"id": ["tradeReference", "port"], "defaults": {"unit": "kg", "counterparty": "Kestrel"}},
    {"fields": {"quantityMt": "Menge"}, "ignore": ["note"]},
]


class Bare(str):
    """Written into the JSON without quotes."""


def amount(dice):
    whole = dice.choice(["0", "00", "1", "9", "10", "12", "99", "100", "012", "612", "850", "5000", "20000", "20001"])
    fraction = dice.choice(["", "0", "5", "25", "000", "001", "250", "0005", "1235", "00005", "99995"])
    if dice.random() < 0.3 and whole == str(int(whole)):
        return Bare(f"{whole}.{fraction}".rstrip(".") + dice.choice(["", "", "", "e1", "E-2"]))
    return dice.choice(
        ["{}"] * 12 + ["-{}", " {}", "{}-", "{} MT", "{}\n", "{} kg", "€{}", "{},-", "1.{}", "٣{}"]
    ).format(whole + (dice.choice(".,") + fraction if fraction else dice.choice(["", "", "."])))


def moment(dice):
    day = dice.choice(
        ["2026-08-01", "2026-02-28", "2026-02-29", "2024-02-29", "2026-04-31", "2026-09-01", "2000-01-01"]
    )
    clock = dice.choice(["00:00:00", "00:05:00", "00:05:01", "08:30:00.5", "23:59:59.1234567", "24:00:00", "08:30:60"])
    zone = dice.choice(["Z", "z", "+00:00", "-00:00", "+02:00", "-14:00", "+14:59", "+23:00", "+0200", ""])
    return dice.choice([f"{day}T{clock}{zone}"] * 8 + [day, "01/08/2026", f"{day} {clock}", Bare("1785573000")])


def reference(dice):
    return dice.choice(
        [f"D-{dice.randrange(99)}"] * 6 + [" D-1", "D-1 ", "D 1\t", "NULL", "Ærø-1", "Ã©1", "0", Bare("7")]
    )


SPELLINGS = {
    "sourceRecordId": reference,
    "tradeReference": reference,
    "vesselImo": lambda dice: dice.choice(["9074729"] * 6 + ["IMO 9321483", "9074728", Bare("9074729.0")]),
    "port": lambda dice: dice.choice(["SGSIN"] * 6 + ["nl rtm", "Singapore"]),
    "product": lambda dice: dice.choice(["VLSFO"] * 6 + ["mgo 0.1%", "RMG 380"]),
    "quantityMt": amount,
    "priceUsdPerMt": amount,
    "counterparty": lambda dice: dice.choice(["Kestrel Fuels", "Ærø", "A\nB", Bare("1.250"), "1.250"]),
    "tradedAtUtc": moment,
}
OPTIONAL = {
    "unit": ["MT", "MT", "kg", "m3", "bbl", ""],
    "density": ["0.95", Bare("991"), ""],
    "currency": ["USD", "USD", "EUR", ""],
    "fxRateToUsd": ["1.1", "1", "1,0000001"],
    "status": ["", "confirmed", "confirmed", "void", "Draft"],
    "sourceVersion": ["1", Bare("2"), "2026-08-01T00:00:00Z", "soon"],
    "Trade Time": ["", "14:30"],
    "Menge": ["500", "1,250"],
    "qty": ["5", ""],
    "note": ["fine", "fine", "EUR", "kg", "Cancelled"],
}


def lines(dice, count):
    further = dice.sample(sorted(OPTIONAL), dice.randrange(4))
    as_text = dice.random() < 0.5
    for _ in range(count):
        fields = [(name, spell(dice)) for name, spell in SPELLINGS.items()]
        fields += [(name, dice.choice(OPTIONAL[name])) for name in further]
        if (roll := dice.random()) < 0.15:
            at = dice.randrange(len(fields))
            fields[at] = fields[at][0], dice.choice(ODD)
        elif roll < 0.2:
            fields[dice.randrange(len(fields))] = dice.choice(fields)  # one name is missing, and one there twice
        elif roll < 0.22:
            fields.append(dice.choice([*fields, ("Crcy", "EUR")]))
        written = (value if isinstance(value, Bare) and not as_text else json.dumps(value) for _, value in fields)
        yield (
            "{" + ",".join(f'"{name}":{text}' for (name, _), text in zip(fields, written, strict=True)) + "}"
        ).encode()


def said(candidate):
    return candidate.record_id, list(candidate.problems), candidate.payload, candidate.digest, candidate.version


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_gives_what_its_records_give_alone(seed):
    dice = random.Random(seed)
    config = Config.model_validate({"sources": {"erp": SOURCES[seed % len(SOURCES)]}})
    rulebook, raws = Rulebook(config.rules, port_list(), {}, NOW), list(lines(dice, 250))

    pieces = list(parse_records("erp", raws, Places.in_file("s", range(len(raws)), ("", ""))))
    batch = prepare(Records(pieces), config, rulebook)

    assert any(isinstance(piece, Block) for piece in pieces)
    for raw, candidate in zip(raws, batch, strict=True):
        record = parse_record("erp", raw, "")
        [alone] = prepare(Records([record]), config, rulebook)
        assert (candidate.record.fields, said(candidate)) == (record.fields, said(alone)), raw
        if payload := candidate.payload:
            assert payload.total_usd == round(payload.quantity_mt * payload.price_usd_per_mt, 2)
        if not candidate.problems:
            assert candidate.digest == events.content_digest(payload)

    sound = [each for each in batch if not each.problems]
    numbers, payloads = (
        [dice.choice([1, 1, 2, 10]) for _ in sound],
        batch.payloads.table.take([e.row for e in sound] or [0]),
    )
    ids = [each.record_id for each in sound]
    table = tables.completed(
        tables.new_events(["erp"] * len(ids), ids, numbers, payloads[: len(ids)], events.Channel.FILE, NOW)
    )
    singly = [
        events.Event.of("erp", each.record_id, number, each.payload, events.Channel.FILE, NOW)
        for each, number in zip(sound, numbers, strict=True)
    ]
    assert table == tables.of(singly)
    assert tables.encode(table) == [event.encode() for event in singly]
