"""Sealing, the routes, keys, and what follows a kill or a restore."""

import dataclasses
import json
import secrets
import shutil
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bunkerflow.audit import acts, trail, tree
from bunkerflow.audit.models import AuditEntry, Bundle, Log, Position, Tile
from bunkerflow.audit.published import Published
from bunkerflow.audit.sealing import sealer, signing, vault
from bunkerflow.audit.tlog import notes
from bunkerflow.contract.events import Channel, Event
from bunkerflow.contract.fields import Payload
from bunkerflow.orders.models import Event as OrderEvent
from bunkerflow.runtime.models import Lease
from ingestion.models import Batch, Revision
from landing import store
from landing.models import LakeDate, LakeTie, LandedEvent, Landing
from landing.sealing import EVENTS
from tests.bunkerflow.audit.support import backup, findings, keys, proven_leaf, push, seal_some

LOG = Log, Tile, Bundle, Position
MOMENT = datetime(2026, 8, 1, 8, 30, tzinfo=UTC)


def test_leaves_keep_their_form(api):
    amounts = Decimal("850.500"), Decimal("612.2500")
    payload = Payload("D-1", "9074729", "DKFRC", "VLSFO", *amounts, "Ærø", MOMENT, Decimal("520718.62"))
    store.land([event := Event.of("erp", "ERP-0-1", 1, payload, Channel.BATCH, MOMENT)])
    sealer.catch_up()
    assert proven_leaf(api, eventId=event.event_id).decode() == (
        '{"kind":"event","eventId":"c81e5e5e-6d1b-ea4b-8d1d-fbaadf0f663b","eventType":"bunker.trade.recorded",'
        '"schemaVersion":1,"sourceSystem":"erp","sourceRecordId":"ERP-0-1","revision":1,"channel":"Batch",'
        '"occurredAtUtc":"2026-08-01T08:30:00+00:00","ingestedAtUtc":"2026-08-01T08:30:00+00:00",'
        '"payload":{"tradeReference":"D-1","vesselImo":"9074729","port":"DKFRC","product":"VLSFO","quantityMt":850.5,'
        '"priceUsdPerMt":612.25,"counterparty":"Ærø","tradedAtUtc":"2026-08-01T08:30:00+00:00","totalUsd":520718.62},'
        '"deduplicationKey":"erp:ERP-0-1"}'
    )
    assert acts.leaf(AuditEntry(7, MOMENT, "olga", "add", "alias 1", "D-1", "why", "null", "{}")) == (
        b'{"kind":"act","actId":7,"atUtc":"2026-08-01T08:30:00+00:00","actor":"olga","action":"add",'
        b'"subject":"alias 1","recordId":"D-1","reason":"why","before":null,"after":{}}'
    )


def test_events_acts_and_order_steps_have_proofs(api, command):
    events, act = seal_some(api)
    assert json.loads(proven_leaf(api, eventId=events[1].upper()))["sourceRecordId"] == "2"
    assert json.loads(proven_leaf(api, actId=act))["reason"] == "a test trade"
    assert json.loads(proven_leaf(api, eventId=OrderEvent.objects.get().id))["status"] == "Created"
    reply = api.get("/audit/checkpoint")
    assert reply.headers["Content-Type"].startswith("text/plain")
    assert reply.content.decode() == command("audit", "checkpoint").output
    assert command("audit", "keys").output.split() == list(map(str, keys(api)))
    assert (findings(command), notes.verify(reply.content.decode(), keys(api)).size) == (set(), 5)


def test_what_is_not_sealed_yet_is_pending(api, command):
    [first] = push(api, 1)
    assert api.get("/audit/proof", eventId=first).verdict == "not_sealed_yet"
    sealer.catch_up()
    [second] = push(api, 2)
    assert api.get("/audit/proof", eventId=second).status == 409
    assert api.get("/audit/proof", eventId="0" * 32).status == 404
    assert api.get("/audit/proof").status == api.get("/audit/consistency", **{"from": 1, "to": 2}).status == 400
    assert api.metric("bunkerflow_seal_lag_seconds") > 0
    report = command("audit", "verify", "--json").json
    assert (report["ok"], report["treeSize"], report["pending"]) == (True, 1, 1)


def test_a_new_installation_has_keys_before_anything_is_sealed(api):
    sealer.begin()
    assert notes.verify(api.get("/audit/checkpoint").content.decode(), keys(api)).size == 0


def test_an_event_that_has_yet_to_land_is_known(api, monkeypatch):
    seal_some(api)
    monkeypatch.setattr("bunkerflow.messaging.relay.deliver_now", lambda *_, **__: None)
    [on_its_way] = push(api, 4)
    assert len(api.all("/events")) == 3
    assert api.get("/audit/proof", eventId=on_its_way).verdict == "not_sealed_yet"
    assert api.get("/audit/proof", eventId="0" * 32).status == 404


def test_a_round_of_several_transactions_seals_each_event_once(api, command):
    events = [event for number in range(4) for event in push(api, number)]
    sealer.follower(dataclasses.replace(EVENTS, size_per_transaction=1)).step()
    assert [api.get("/audit/proof", eventId=each).data["index"] for each in events] == [0, 1, 2, 3]
    assert findings(command) == set()


def test_a_bound_key_gets_only_its_own_sources_leaves(api, command):
    events, act = seal_some(api)
    for source, query, status in [("desk", f"eventId={events[0]}", 200), ("erp", f"eventId={events[0]}", 403)]:
        key = {"X-Api-Key": command("keys", "create", source, "--scope", "read", "--source", source).output.strip()}
        assert api.request("GET", f"/audit/proof?{query}", headers=key).status == status
        assert api.request("GET", f"/audit/proof?actId={act}", headers=key).status == 403


def test_many_proofs_are_of_one_size_across_three_levels_of_tiles(api, command, monkeypatch):
    for module in ("tree", "verifying.verification", "published"):
        monkeypatch.setattr(f"bunkerflow.audit.{module}.TILE_WIDTH", 4)
        monkeypatch.setattr(f"bunkerflow.audit.{module}.TILE_HEIGHT", 2, raising=False)
    events = []
    for count in (3, 1, 12, 1, 47, 6):
        events += push(api, *range(len(events), len(events) + count))
        sealer.catch_up()
        assert findings(command) == set()
    log = Published()
    push(api, "later")
    sealer.catch_up()
    found = dict(log.proofs(f"event {each}" for each in events))
    assert [(proof.index, proof.tree_size) for proof in found.values()] == [(at, 70) for at in range(70)]
    Tile.objects.filter(level=2, number=0).update(hashes=bytes(128))
    assert findings(command) == {("log", "damaged")}


@pytest.mark.parametrize(
    ("module", "name"), [(tree, "_extend"), (signing, "sign"), (vault, "keep"), (signing.transaction, "atomic")]
)
def test_a_kill_leaves_no_gap_and_no_double(api, command, monkeypatch, module, name):
    seal_some(api)
    [event] = push(api, 4)
    kept, original = vault.last_note(), getattr(module, name)

    def die(*arguments, **options):
        if name != "atomic" or vault.last_note() != kept:
            raise KeyboardInterrupt
        return original(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(module, name, die)
        with pytest.raises(KeyboardInterrupt):
            sealer.catch_up()
    assert findings(command) == set()
    Lease.objects.all().delete()
    sealer.catch_up()
    assert proven_leaf(api, eventId=event)
    assert (Published().checkpoint.size, findings(command)) == (6, set())


def test_after_a_restore_sealing_stops_until_a_restart(api, command, tmp_path):
    events, _ = seal_some(api)
    restore, old_keys = backup(*LOG, LandedEvent, Landing), keys(api)
    push(api, 4)
    (last := tmp_path / "last").write_text(note := command("audit", "checkpoint").output, "utf-8")
    restore()
    push(api, 5, 6)
    assert "audit restart" in command("audit", "checkpoint").error
    assert (vault.last_note(), api.metric("bunkerflow_seal_stopped")) == (note, 1)
    assert findings(command) == {("log", "contradicts_kept")}

    assert "empty" in command("audit", "restart", "--reason", " ").error
    restarted = notes.verify(command("audit", "restart", "--reason", "restored").output, old_keys)
    act = AuditEntry.objects.get(action="restart")
    assert api.get("/audit/proof", actId=act.pk).data["index"] == 0
    assert json.loads(proven_leaf(api, actId=act.pk))["before"]["checkpoint"] == note
    assert (restarted.size, restarted.origin == notes.read(note).origin) == (8, False)
    assert proven_leaf(api, eventId=events[0])
    assert (findings(command), api.metric("bunkerflow_seal_stopped")) == (set(), 0)
    assert findings(command, "--since", last) == {("log", "contradicts_given")}


def test_a_new_key_takes_over_and_old_checkpoints_still_verify(api, command, settings, tmp_path):
    seal_some(api)
    (old := tmp_path / "old").write_bytes(b"\xef\xbb\xbf" + Published().note.replace("\n", "\r\n").encode())
    first = keys(api)
    assert command("audit", "rotate", "--reason", "yearly").status == 0
    settings.BUNKERFLOW_AUDIT_KEYS = [secret := secrets.token_hex(64)]
    sealer.catch_up()
    assert (len(keys(api)), keys(api)[4:]) == (6, first)
    assert notes.verify(Published().note, keys(api)[:1]).size == 7
    assert findings(command, "--since", old) == set()
    assert secret not in str([*Log.objects.values(), *AuditEntry.objects.values()])
    assert not (vault.folder() / vault.KEYS).stat().st_mode & 0o077


def test_a_process_without_the_key_makes_none_and_can_verify_with_a_public_one(api, command):
    seal_some(api)
    shutil.rmtree(vault.folder())
    assert "there is no key" in command("audit", "checkpoint").error
    assert ("log", "invalid_published") in findings(command)
    assert findings(command, "--key", keys(api)[0]) == set()


def test_repairs_and_prunes_double_nothing_and_break_no_proof(api, command):
    events, _ = seal_some(api)
    assert command("reconcile", "--repair").status == 0
    leaf = proven_leaf(api, eventId=events[0])
    LandedEvent.objects.filter(pk=events[0]).update(quantity_mt=1)
    assert command("reconcile", "--repair").status == command("prune", "--days", 0).status == 0
    sealer.catch_up()
    assert (proven_leaf(api, eventId=events[0]), findings(command)) == (leaf, set())
    assert Published().checkpoint.size == 4 + AuditEntry.objects.count()


def test_an_event_that_gives_its_id_back_to_the_lakes_is_withdrawn(api, command):
    push(api, 1)
    sealer.catch_up()
    assert command("reconcile", "--repair").status == 0
    restore = backup(Batch, Revision, LandedEvent, Landing, LakeDate, LakeTie)
    [contested] = push(api, 1, quantityMt="2")
    assert command("reconcile", "--repair").status == 0
    restore()
    assert push(api, 1, quantityMt="3") == [contested]
    sealer.catch_up()
    assert command("reconcile", "--repair", "--json").json["repairs"]["renumbered"] == 1
    assert findings(command) == set()
    sealer.catch_up()
    assert json.loads(proven_leaf(api, eventId=contested))["payload"]["quantityMt"] == 2
    report = command("audit", "verify", "--json").json
    assert (report["ok"], report["withdrawn"], report["pending"]) == (True, 1, 0)


def test_an_act_is_found_by_its_record(api):
    api.push("D-9", vesselImo="1")
    [letter] = api.all("/dead-letters")
    api.post(f"/dead-letters/{letter['id']}/discard")
    trail.record("olga", "add", "alias 1")
    assert [each["action"] for each in api.all("/audit", recordId="D-9")] == ["discard"]
