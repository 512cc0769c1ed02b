"""What one sound record means for its trade, without a database."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from msgspec.structs import replace

from bunkerflow.contract.problems import Problem
from ingestion.pipeline import revise
from ingestion.pipeline.records import Candidate, Outcome, Payloads, RawRecord, Replay

NOON, HOUR = datetime(2026, 8, 1, 12, tzinfo=UTC), timedelta(hours=1)
TRADE = revise.Trade(2, b"current", None, NOON, {b"earlier", b"current"}, parties=("9074729", "Skagen Fuels"))
VERSIONED, UNDONE = replace(TRADE, version=5), replace(TRADE, all_digests=set())

CANCEL = {"content": revise.CANCELLED}
OTHER_TRADE = {"ship": "9321483", "party": "Another Fuels"}
OVERRULING = Replay(NOON, overrules_conflict=True)
OBJECTED = Replay(NOON, overrules_conflict=True, objection=Problem("port", "objection", "It must not."))


def judged(
    trade,
    content=b"new",
    version=None,
    ship="9074729",
    party="Skagen Fuels",
    repeats_id=False,
    holds_changes=False,
    is_pulled=False,
    **record,
):
    payloads = Payloads(pa.table({"vessel_imo": [ship], "counterparty": [party]}))
    raw, is_live = RawRecord("desk", {}, b"", **record), content != revise.CANCELLED
    change = Candidate(raw, "1", (), is_live, content, version, payloads, 0, repeats_id)
    return revise.judge(trade, change, holds_changes=holds_changes, is_pulled=is_pulled)


@pytest.mark.parametrize(
    ("trade", "change", "outcome"),
    [
        (None, {"holds_changes": True}, Outcome.ACCEPTED),
        (None, CANCEL, Outcome.CANCELLED),
        (None, CANCEL | {"hold": "It is gone."}, Outcome.DUPLICATE),
        (UNDONE, OTHER_TRADE, Outcome.ACCEPTED),
        (VERSIONED, {"content": b"current", "version": 4, "repeats_id": True}, Outcome.DUPLICATE),
        (VERSIONED, {"version": 4, "holds_changes": True}, Outcome.STALE),
        (VERSIONED, OTHER_TRADE | {"content": b"earlier", "version": 6}, Outcome.AMENDED),
        (VERSIONED, CANCEL, Outcome.CANCELLED),
        (TRADE, {"version": 1}, Outcome.AMENDED),
        (TRADE, {"content": b"earlier", "is_pulled": True}, Outcome.AMENDED),
        (TRADE, OTHER_TRADE | CANCEL, Outcome.CANCELLED),
        *[(TRADE, OTHER_TRADE | each, Outcome.AMENDED) for each in ({"ship": "9074729"}, {"party": "SKAGEN FUELS"})],
        *[(TRADE, OTHER_TRADE | {lacking: None}, Outcome.AMENDED) for lacking in OTHER_TRADE],
        *[(replace(TRADE, parties=each), OTHER_TRADE, Outcome.AMENDED) for each in (None, (None, "A"), ("1", None))],
        (TRADE, OTHER_TRADE | {"repeats_id": True, "holds_changes": True, "replay": OVERRULING}, Outcome.AMENDED),
        (TRADE, {"replay": replace(OBJECTED, arrived_at=NOON - HOUR)}, Outcome.STALE),
        (VERSIONED, {"version": 5, "replay": Replay(NOON - HOUR)}, Outcome.STALE),
        (VERSIONED, {"version": 6, "replay": Replay(NOON - HOUR)}, Outcome.AMENDED),
    ],
)
def test_a_record_that_needs_no_person_has_an_outcome(trade, change, outcome):
    assert judged(trade, **change) is outcome


@pytest.mark.parametrize(
    ("trade", "change", "field", "code", "words"),
    [
        (VERSIONED, {"version": 5}, "sourceVersion", "version_conflict", "5, and this record has the same version"),
        (VERSIONED, CANCEL | {"version": 5}, "sourceVersion", "version_conflict", "has the same version"),
        (VERSIONED, {}, "sourceVersion", "version_conflict", "has none"),
        (VERSIONED, {"version": NOON}, "sourceVersion", "version_conflict", "has one of another kind"),
        (TRADE, {"content": b"earlier"}, "", "possible_replay", "earlier revision"),
        (TRADE, {"content": b"earlier", "replay": Replay(NOON)}, "", "possible_replay", "earlier revision"),
        (TRADE, OTHER_TRADE, "sourceRecordId", "different_trade", "IMO 9074729 with 'Skagen Fuels'"),
        (VERSIONED, {"version": 6, "holds_changes": True}, "", "change_held", "on_change"),
        (TRADE, CANCEL | {"hold": "It is gone."}, "", "change_held", "It is gone."),
        (None, {"repeats_id": True}, "sourceRecordId", "repeated_id", "same file"),
        (TRADE, {"repeats_id": True, "replay": Replay(NOON)}, "sourceRecordId", "repeated_id", "same file"),
        (TRADE, {"replay": OBJECTED}, "port", "objection", "It must not."),
    ],
)
def test_a_conflict_names_its_field_and_its_cause(trade, change, field, code, words):
    problem = judged(trade, **change)
    assert (problem.field, problem.code) == (field, code)
    assert words in problem.message


@pytest.mark.parametrize(
    ("version", "hours_later", "is_older"),
    [(4, 1, True), (6, -1, False), (5, -1, True), (5, 0, False), (None, 1, False)],
)
def test_a_record_is_older_by_its_version_or_else_by_its_arrival(version, hours_later, is_older):
    assert revise.is_older(version, NOON + hours_later * HOUR, VERSIONED) is is_older
