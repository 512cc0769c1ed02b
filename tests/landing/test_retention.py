from datetime import timedelta

from django.utils import timezone

from bunkerflow.database import blobs
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch
from landing.lake import writer
from landing.models import LandedEvent


def test_only_what_is_old_is_dropped(api, command):
    api.push()
    api.push()
    writer.catch_up()
    assert not any(command("prune", "--json").json.values())
    long_ago = timezone.now() - timedelta(days=31)
    OutboxEntry.objects.update(published_at=long_ago)
    Batch.objects.filter(accepted=0).update(received_at=long_ago)
    assert command("prune", "--json").json == {"outboxEntries": 1, "emptyBatches": 1, "deadLetters": 0, "runs": 0}
    assert "--days" in command("prune", "--days", "-1").error


def test_an_outbox_entry_stays_until_both_stores_have_its_events(api, command):
    lost = api.push("lost").data["eventId"]
    api.push("safe")
    writer.catch_up()
    LandedEvent.objects.filter(pk=lost).delete()
    api.push("not yet in the lake")
    assert command("prune", "--days", 0, "--json").json["outboxEntries"] == 1
    assert OutboxEntry.objects.count() == 2


def test_deduplication_history_repairs_and_rebuilds_outlive_pruning(api, command):
    api.push("good")
    for record_id in ("mended", "discarded", "open"):
        api.push(record_id, port="Spore")
    mended, discarded, _ = DeadLetter.objects.order_by("id")
    assert api.post(f"/dead-letters/{mended.pk}/replay", {"patch": {"port": "SGSIN"}}).status == 200
    assert api.post(f"/dead-letters/{discarded.pk}/discard", {"reason": "a test"}).status == 200
    writer.catch_up()
    history = api.get("/trades/desk/good").data

    pruned = command("prune", "--days", 0, "--json").json
    assert (pruned["outboxEntries"], pruned["deadLetters"]) == (2, 0)
    assert set(DeadLetter.objects.values_list("record_id", flat=True)) == {"mended", "discarded", "open"}
    assert api.get("/trades/desk/good").data == history
    assert (api.push("good").verdict, api.push("mended", port="Spore").verdict) == ("Duplicate", "Duplicate")
    assert command("write_lake", "--rebuild").status == 0
    assert command("reconcile").status == 0


def test_a_pruned_letter_is_not_missed(api, command):
    api.push(port="Spore")
    api.push()
    assert command("prune", "--days", 0, "--json").json["deadLetters"] == 1
    assert command("reconcile").status == 0


def test_damage_is_left_for_reconcile_to_name(api, command):
    for record_id in ("blob", "message", "sound"):
        api.push(record_id)
    writer.catch_up()
    blob, message, _ = OutboxEntry.objects.order_by("id").values_list("pk", flat=True)
    OutboxEntry.objects.filter(pk=blob).update(messages=b"junk")
    OutboxEntry.objects.filter(pk=message).update(messages=blobs.pack([b"junk"]))
    assert command("prune", "--days", 0, "--json").json["outboxEntries"] == 2
    assert [each["code"] for each in command("reconcile", "--json").json["findings"]] == ["unreadable"]


def test_the_outbox_is_kept_while_the_stores_are_known_to_be_wrong(api, command):
    api.push()
    writer.catch_up()
    LandedEvent.objects.update(counterparty="changed")
    assert command("reconcile").status == 1
    assert command("prune", "--days", 0, "--json").json["outboxEntries"] == 0
