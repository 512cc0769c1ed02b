"""Someone who can write to every table, but has no key."""

from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from bunkerflow.audit import kinds, tree
from bunkerflow.audit.models import AuditEntry, Bundle, Log, Position, Tile
from bunkerflow.audit.sealing import sealer, signing
from bunkerflow.audit.tlog import notes, proofs
from bunkerflow.orders.models import Event as OrderEvent
from landing.models import LandedEvent, Landing
from tests.bunkerflow.audit.support import findings, push, seal_some

TABLES = {
    "event": (LandedEvent, {"counterparty": "Another"}, lambda: {"pk": uuid4()}),
    "act": (AuditEntry, {"actor": "another"}, lambda: {"pk": 10**6}),
    "orderStep": (OrderEvent, {"body": b"{}"}, lambda: {"pk": str(uuid4()), "version": 9}),
}


@pytest.fixture(autouse=True)
def sealed(api):
    return seal_some(api)


def copy(row, **changes):
    for name, value in changes.items():
        setattr(row, name, value)
    row.save(force_insert=True)
    return row.pk


def rewrite_log(edit):
    """Builds the whole tree again from edited leaves, so that the database agrees with itself."""
    log = Log.current()
    leaves = edit(list(tree.Tree(log).leaves(0).values()))
    for model in Tile, Bundle, Position:
        model.objects.all().delete()
    log.size = 0
    log.save()
    tree.append(log, {proofs.name_of(leaf): leaf for leaf in leaves})
    return log


@pytest.mark.parametrize("kind", TABLES)
def test_a_changed_an_added_and_a_removed_record_are_named(command, kind):
    model, change, other = TABLES[kind]
    victim = model.objects.order_by("pk").first()
    name, rows = f"{kind} {victim.pk}", model.objects.filter(pk=victim.pk)
    rows.update(**change)
    assert findings(command) == {(name, "changed")}
    added = copy(victim, **other())
    rows.delete()
    assert findings(command) == {(name, "removed"), (f"{kind} {added}", "added")}
    assert f"removed: {name} " in command("audit", "verify").output


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("forget_position", [False, True])
def test_having_a_change_sealed_again_does_not_hide_it(command, kind, forget_position):
    model, change, _ = TABLES[kind]
    victim = model.objects.order_by("pk").first()
    model.objects.filter(pk=victim.pk).update(**change)
    for each in kinds.registered:
        each.backlog.objects.update(sealed_at=None)
    if forget_position:
        Position.objects.filter(name=f"{kind} {victim.pk}").delete()
    for _ in range(2):
        assert (f"{kind} {victim.pk}", "changed") in findings(command)
        sealer.catch_up()


def test_an_event_slipped_into_a_reopened_landing_is_never_sealed(command):
    added = copy(LandedEvent.objects.first(), pk=uuid4())
    Landing.objects.update(sealed_at=None)
    for _ in range(2):
        assert findings(command) == {(f"event {added}", "added")}
        sealer.catch_up()


def test_an_event_kept_from_the_log_is_named(api, command):
    [hidden] = push(api, 4)
    Landing.objects.update(sealed_at=timezone.now())
    assert findings(command) == {(f"event {hidden}", "added")}


def test_an_amount_given_to_a_cancellation_is_a_change(api, command):
    [cancellation] = push(api, 1, status="cancelled")
    sealer.catch_up()
    assert findings(command) == set()
    LandedEvent.objects.filter(pk=cancellation).update(quantity_mt=5)
    assert findings(command) == {(f"event {cancellation}", "changed")}


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("damage", ["quantity_mt = 'abc'", "occurred_at_utc = 'x'", "port = CAST(x'ff' AS text)"])
def test_an_unreadable_event_is_named_and_stops_no_other(api, command, sealed, damage):
    unsealed, _ = push(api, 4, 5)
    connection.cursor().execute(f"UPDATE landing_landedevent SET {damage} WHERE source_record_id IN ('1', '4')")
    sealer.catch_up()
    assert findings(command) == {(f"event {sealed[0][0]}", "changed"), (f"event {unsealed}", "added")}


def test_a_change_under_a_rewritten_tree_and_the_forgers_own_key_is_named(api, command, sealed):
    LandedEvent.objects.filter(source_record_id="2").update(counterparty="X")
    log = rewrite_log(
        lambda leaves: [each.replace(b"Skagen Marine Fuels", b"X") if b"desk:2" in each else each for each in leaves]
    )
    assert api.get("/audit/proof", eventId=sealed[0][1]).verdict == "log_damaged"
    forger = notes.Signer(log.key_name, bytes(64))
    Log.objects.update(checkpoint=forger.sign(tree.Tree(log).checkpoint()), verifier_keys=[str(forger.verifiers[0])])
    of_the_log = {("log", problem) for problem in ("contradicts_kept", "invalid_published", "unknown_key")}
    assert findings(command) == {(f"event {sealed[0][1]}", "changed"), *of_the_log}
    with pytest.raises(signing.Stopped):
        sealer.catch_up()


@pytest.mark.parametrize("edit", [lambda leaves: leaves[::-1], lambda leaves: leaves[:-1]], ids=["reorder", "cut"])
def test_a_reordered_or_shortened_log_contradicts_its_checkpoints(command, edit):
    rewrite_log(edit)
    assert findings(command) >= {("log", "contradicts_kept"), ("log", "contradicts_published")}


@pytest.mark.parametrize(
    ("model", "change", "problem"),
    [
        (Tile, {"hashes": bytes(160)}, "damaged"),
        (Bundle, {"leaves": b"x"}, "damaged"),
        (Position, {"index": 0}, "misplaced"),
        (Log, {"size": 2**40}, "damaged"),
        (Log, {"size": 2}, "contradicts_kept"),
        (Log, {"origin": "another"}, "contradicts_kept"),
        (Log, {"checkpoint": ""}, "invalid_published"),
    ],
)
def test_the_logs_own_tables_are_checked(command, model, change, problem):
    model.objects.update(**change)
    assert problem in {found for _, found in findings(command)}
    model.objects.all().delete()
    assert findings(command)
    assert command("audit", "restart", "--reason", "tampered with").status == 0
    assert findings(command) == set()
