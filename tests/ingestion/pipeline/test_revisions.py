import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel, event_id
from bunkerflow.messaging import dead_letters, outbox, relay
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch, Revision
from ingestion.pipeline import judge
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.parsing import parse_record
from ingestion.pipeline.records import Offset
from ingestion.pipeline.repeated_ids import RepeatedIds
from landing import store
from tests.support.trades import submission, trade

CANCEL = {"status": "cancelled"}
fresh_ids = count()


def send(channel, *changes, offsets=None, **options):
    records = [
        parse_record("desk", json.dumps(trade(**each)).encode(), "test", offset=offset)
        for each, offset in zip(changes, offsets or [None] * len(changes), strict=True)
    ]
    return [result.code or result.outcome.value for result in ingest(records, channel, "test", **options)]


def tonnes(quantity, version=None):
    return {"quantityMt": str(quantity), "sourceVersion": version}


@pytest.mark.parametrize(
    "steps",
    [
        [(tonnes(1, 1), "Accepted"), (tonnes(1, 3), "Duplicate"), (tonnes(2, 2), "Stale")],
        [(tonnes(1), "Accepted"), (tonnes(1, 3), "Duplicate"), (tonnes(2, 2), "Stale")],
        [(tonnes(1), "Accepted"), (tonnes(2, 5), "Amended"), (tonnes(3), "version_conflict")],
        [(tonnes(1, 1), "Accepted"), (tonnes(2, "2026-08-02"), "version_conflict")],
        [(tonnes(1, "2026-08-02T10:00+02:00"), "Accepted"), (tonnes(2, "2026-08-02T09:00Z"), "Amended")],
        [(tonnes(1, 2), "Accepted"), (CANCEL, "Cancelled"), (tonnes(3, 1), "Stale"), (tonnes(1, 3), "Amended")],
        [(CANCEL | {"sourceVersion": 2}, "Cancelled"), (tonnes(1, 1), "Stale")],
        [(tonnes(1), "Accepted"), (CANCEL, "Cancelled"), (tonnes(1), "possible_replay"), (tonnes(2), "Amended")],
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_versions_decide(db, steps, batched):
    changes = [change for change, _ in steps]
    verdicts = send(Channel.API, *changes) if batched else [send(Channel.API, each)[0] for each in changes]
    assert verdicts == [expected for _, expected in steps]


@settings(max_examples=40)
@given(contents=st.lists(st.sampled_from([1, 2, 3, None]), min_size=1, max_size=5), data=st.data())
def test_any_order_and_repetition_of_versions_ends_in_the_same_trade(api, contents, data):
    source = f"source-{next(fresh_ids)}"
    records = [
        submission("1", source, **(tonnes(quantity) if quantity else CANCEL) | {"sourceVersion": version})
        for version, quantity in enumerate(contents)
    ]
    arriving = data.draw(st.permutations(records + data.draw(st.lists(st.sampled_from(records), max_size=4))))
    size = data.draw(st.integers(1, 4))
    for start in range(0, len(arriving), size):
        assert api.post("/ingest/batch", arriving[start : start + size]).data["rejected"] == 0

    current = [each["payload"]["quantityMt"] for each in api.all("/trades", sourceSystem=source)]
    assert current == ([contents[-1]] if contents[-1] else [])


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_is_judged_as_its_records_are_one_by_one(db, monkeypatch, seed):
    dice = random.Random(seed)
    odd = [tonnes(2), tonnes(1, 1), tonnes(1, 2), CANCEL, tonnes("many")]
    changes = [
        {"sourceRecordId": f"R-{dice.randrange(60)}"} | (dice.choice(odd) if dice.random() < 0.2 else tonnes(1))
        for _ in range(240)
    ]

    def outcome():
        with transaction.atomic():
            verdicts = [send(Channel.API, *changes[start : start + 40]) for start in range(0, len(changes), 40)]
            revisions = sorted(Revision.objects.values_list("record_id", "number", "version", "position"))
            letters = sorted(DeadLetter.objects.values_list("fingerprint", "state", "times_seen"))
            transaction.set_rollback(True)
        return verdicts, revisions, letters

    in_bulk = outcome()
    monkeypatch.setattr(judge, "_constant_trades", lambda *_: (set(), set()))
    assert in_bulk == outcome()


def test_a_pull_shows_the_present_so_a_change_back_amends(db):
    assert [send(Channel.BATCH, tonnes(quantity))[0] for quantity in (1, 2, 1)] == ["Accepted", "Amended", "Amended"]


def test_a_held_source_still_ignores_what_is_stale(db, configure):
    configure('[sources.desk]\non_change = "hold"')
    verdicts = send(Channel.API, tonnes(1, 2), tonnes(2, 1), tonnes(2, 3), CANCEL)
    assert verdicts == ["Accepted", "Stale", "change_held", "change_held"]


def test_a_marked_record_stays_a_duplicate_whatever_has_happened_since(db, configure):
    offsets = [Offset("topic/0", 1, 1000), Offset("topic/0", 2, 1001)]
    assert send(Channel.STREAM, tonnes(1), tonnes(1), offsets=offsets) == ["Accepted", "Duplicate"]
    assert send(Channel.API, tonnes(2)) == ["Amended"]
    assert send(Channel.STREAM, tonnes(1), offsets=[Offset("topic/0", 1, 2000)]) == ["possible_replay"]

    configure('[sources.desk]\nid = "missing"')
    assert send(Channel.STREAM, tonnes(1), tonnes(1), offsets=offsets) == ["Duplicate", "Duplicate"]
    assert send(Channel.STREAM, tonnes(1), offsets=offsets[:1], reread=True) == ["normalization_failed"]


@pytest.mark.parametrize("ids_in_memory", [0, 100])
def test_one_id_twice_in_a_run_is_rejected_across_batches_unless_it_has_a_version(db, monkeypatch, ids_in_memory):
    monkeypatch.setattr("ingestion.pipeline.repeated_ids._MOST_IDS_IN_MEMORY", ids_in_memory)
    send(Channel.API, tonnes(1))
    with closing(RepeatedIds()) as run:
        verdicts = [
            send(Channel.FILE, each, repeats=run)[0] for each in (tonnes(1), tonnes(2), tonnes(1), tonnes(3, 1))
        ]
    assert verdicts == ["Duplicate", "repeated_id", "Duplicate", "Amended"]


def test_a_letter_is_kept_once_and_reopens_unless_discarded(api):
    def letter():
        [only] = api.all("/dead-letters")
        return only["state"], only["timesSeen"]

    bad = submission(vesselImo="9074720")
    api.post("/ingest", bad)
    api.post("/ingest/batch", [bad | {"fields": dict(reversed(bad["fields"].items()))}, bad])
    assert letter() == ("open", 3)
    api.push()
    assert letter() == ("resolved", 3)
    api.post("/ingest", bad)
    assert letter() == ("open", 4)
    dead_letters.close(DeadLetter.objects.all(), DeadLetter.State.DISCARDED, "a test trade")
    api.post("/ingest", bad)
    assert letter() == ("discarded", 5)


def test_a_new_revision_resolves_only_older_invalid_letters(api):
    api.post(
        "/ingest/batch",
        [
            submission("older", port="?"),
            submission("older"),
            submission("newer"),
            submission("newer", port="?"),
            submission("higher version", port="?", sourceVersion=5),
            submission("higher version", sourceVersion=4),
            *[submission("conflict", **each) for each in (tonnes(1, 1), tonnes(2, 1), tonnes(3, 2))],
        ],
    )
    states = {letter["sourceRecordId"]: letter["state"] for letter in api.all("/dead-letters")}
    assert states == {"older": "resolved", "newer": "open", "higher version": "open", "conflict": "open"}


def test_a_revision_keeps_its_raw_input(api):
    items = [json.dumps(each, indent=1).encode() for each in (submission(port="?"), submission(), submission("2"))]
    api.post("/ingest/batch", b"[%s]" % b", ".join(items))
    revision = Revision.objects.get(record_id="2")
    origin, raw = revision.batch.raw_record(revision.position)
    assert raw == items[2]
    assert origin.endswith("item 2")


def test_a_long_batch_keeps_its_raw_input_and_its_messages_as_a_short_one_does(api):
    records = [submission(f"L-{number}", quantityMt=f"{number + 1}.5") for number in range(150)]
    api.post("/ingest/batch", [*records[:3], *records])

    sent = [jsontext.loads(body) for body in OutboxEntry.objects.get().bodies]
    assert sorted(each["eventId"] for each in sent) == sorted(each["eventId"] for each in api.all("/events"))
    assert [(each["sourceRecordId"], each["payload"]["quantityMt"]) for each in sent[::149]] == [
        ("L-0", "1.5"),
        ("L-149", "150.5"),
    ]
    origin, raw = Batch.objects.get().raw_record(Revision.objects.get(record_id="L-149").position)
    assert (origin.endswith("item 152"), json.loads(raw)) == (True, records[149])


def test_a_batch_of_500_takes_as_few_statements_as_a_batch_of_5(api):
    def statements(size):
        ids = [f"{size}-{number}" for number in range(size // 5)]
        api.post("/ingest/batch", [submission(id, **each) for id in ids for each in ({"port": "?"}, tonnes(1, 1))])
        api.post("/ingest/batch", [submission(id, port="??") for id in ids])
        mix = (tonnes(1, 2), {"port": "?"}, {"port": "???"}, tonnes(2, 3), CANCEL)
        with CaptureQueriesContext(connection) as captured:
            reply = api.post("/ingest/batch", [submission(id, **each) for id in ids for each in mix])
        assert (reply.data["accepted"], reply.data["rejected"]) == (2 * len(ids), 2 * len(ids))
        return len(captured)

    assert statements(500) == statements(5) <= 40


def test_overlapping_batches_in_opposite_order_accept_each_trade_once(api):
    batch = [submission(str(number), vesselImo="9074720" if number % 10 == 0 else "9074729") for number in range(200)]

    def push(order):
        with closing(connection):
            return api.post("/ingest/batch", batch[::order]).data["accepted"]

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(push, [1, -1] * 3)) == 180
    assert len(api.all("/events")) == api.get("/health/ready").data["landedEvents"] == 180
    assert {letter["timesSeen"] for letter in api.all("/dead-letters")} == {6}


def test_a_failure_before_the_commit_leaves_nothing_behind(api, monkeypatch):
    def away(*args, **kwargs):
        raise OperationalError("server closed the connection unexpectedly")

    with monkeypatch.context() as patch:
        patch.setattr(outbox, "enqueue", away)
        reply = api.push()
    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert Batch.objects.count() == Revision.objects.count() == 0
    assert api.push().verdict == "Accepted"
    assert api.metric('bunkerflow_records_total{channel="api",outcome="failed"}') == 1


@pytest.mark.parametrize("finisher", ["relay", "resend"])
def test_a_failure_after_the_commit_only_delays_landing(api, monkeypatch, finisher):
    with monkeypatch.context() as patch:
        patch.setattr(store, "land_new", lambda events: 1 / 0)
        assert api.push().verdict == "Accepted"
    assert api.all("/events") == []
    assert api.metric('bunkerflow_outbox_depth{destination="events"}') == 1

    if finisher == "relay":
        for worker in relay.workers():
            worker.step()
    else:
        assert api.push().verdict == "Duplicate"
    assert [event["eventId"] for event in api.all("/events")] == [event_id("desk", "1", 1)]
    assert not OutboxEntry.objects.filter(published_at=None).exists()


OTHER_SHIP, OTHER_SELLER = {"vesselImo": "9321483"}, {"counterparty": "Another Fuels"}
OTHER_TRADE = OTHER_SHIP | OTHER_SELLER


@pytest.mark.parametrize("where", ["same batch", "outbox", "query store"])
@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([OTHER_TRADE], "different_trade"),
        ([CANCEL, OTHER_TRADE], "different_trade"),
        ([OTHER_SHIP, OTHER_TRADE], "Amended"),
        ([OTHER_SELLER], "Amended"),
        ([OTHER_SHIP | {"counterparty": trade()["counterparty"].upper()}], "Amended"),
        ([{"sourceVersion": 1}, OTHER_TRADE | {"sourceVersion": 2}], "Amended"),
    ],
)
def test_another_ship_and_counterparty_under_one_id_is_another_trade(db, monkeypatch, where, changes, verdict):
    if where == "outbox":
        monkeypatch.setattr(relay, "deliver_now", lambda *_, **__: None)
    records = [{}, *changes]
    if where != "same batch":
        send(Channel.BATCH, *records[:-1])
        del records[:-1]
    if where == "query store":
        OutboxEntry.objects.all().delete()

    assert send(Channel.BATCH, *records)[-1] == verdict
