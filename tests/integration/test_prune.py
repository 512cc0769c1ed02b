from datetime import timedelta

from django.utils import timezone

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
    assert (pruned["outboxEntries"], pruned["deadLetters"]) == (2, 1)
    assert set(DeadLetter.objects.values_list("record_id", flat=True)) == {"mended", "open"}
    assert api.get("/trades/desk/good").data == history
    assert (api.push("good").verdict, api.push("mended", port="Spore").verdict) == ("Duplicate", "Duplicate")
    assert command("write_lake", "--rebuild").status == 0
    assert command("reconcile").status == 0
