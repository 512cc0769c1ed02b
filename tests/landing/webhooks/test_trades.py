"""Each event reaches each webhook, signed, whatever happens to the configuration meanwhile."""

import json
from base64 import b64encode

import pytest
from standardwebhooks import WebhookVerificationError

from bunkerflow.messaging.models import OutboxEntry
from landing import backlog
from landing.lake import writer
from landing.webhooks import messages
from landing.webhooks.models import Endpoint
from landing.webhooks.topics import trades
from tests.landing.webhooks.support import ids, work, work_after_the_pause
from tests.support.programs import eventually
from tests.support.receiver import SECRET, Receiver
from tests.support.trades import submission, trade

BACKLOG = 'bunkerflow_webhook_backlog{webhook="erp"}'


def test_every_revision_arrives_as_the_api_gives_it_and_passes_the_standard_check(api, receiver, start):
    start(receiver.section())
    api.push(counterparty="Søby Bunkers", quantityMt="850.125"), api.push(quantityMt="2"), api.push(status="void")

    work(), work()

    events = api.get("/changes").data["items"]
    assert receiver.heard() == [{"type": e["eventType"], "timestamp": e["ingestedAtUtc"], "data": e} for e in events]
    assert len({call.headers["webhook-id"] for call in receiver.calls}) == len(events) == 3
    with pytest.raises(WebhookVerificationError):
        receiver.calls[0]._replace(body=receiver.calls[0].body.replace(b"850", b"851")).verified()


def test_both_secrets_of_a_rotation_pass(api, receiver, start, monkeypatch):
    new = b64encode(b"another secret, without its prefix").decode()
    monkeypatch.setenv("HOOK_SECRET", f"{new.rstrip('=')}, {SECRET}\n")
    start(receiver.section())
    api.push()

    work()

    assert receiver.calls[0].verified(new) == receiver.calls[0].verified(SECRET)


def test_a_new_webhook_hears_nothing_old_but_all_since_any_command_had_it(api, receiver, configure, command, tmp_path):
    api.push("old")
    configure(receiver.section())
    (tmp_path / "trades.json").write_text(json.dumps([trade(tradeReference="new")]))

    assert command("import_file", tmp_path / "trades.json", "--source", "erp").status == 0
    assert receiver.calls == []
    work()

    assert ids(receiver.heard()) == ["new"]


def test_what_a_process_without_the_configuration_lands_is_heard(api, receiver, start):
    start(receiver.section())
    start("")
    api.push("meanwhile")
    work()
    assert receiver.calls == []

    start(receiver.section())
    work()

    assert ids(receiver.heard()) == ["meanwhile"]


@pytest.mark.parametrize("change", ["name", "url"])
def test_what_waits_follows_a_new_name_or_address(api, receiver, start, change):
    start(receiver.section())
    api.push("queued")
    receiver.answers.append(410)
    work()
    api.push("not queued")

    if change == "name":
        start(receiver.section("books"))
        work_after_the_pause()
    else:
        receiver.url += "/v2"
        start(receiver.section())
        work()

    assert ids(receiver.heard()) == ["queued", "not queued"]
    assert Endpoint.objects.count() == 1


def test_an_endpoint_that_is_down_fills_neither_the_outbox_nor_holds_up_another(api, receiver, start, monkeypatch):
    monkeypatch.setattr(messages, "_MOST_QUEUED", 4)
    receiver.answer = lambda call: (503, {"Retry-After": "60"})
    with Receiver() as other:
        start(receiver.section() + other.section("other"))
        api.post("/ingest/batch", [submission(str(number)) for number in range(10)])
        work()
        assert len(other.heard()) == 10

    assert Endpoint.objects.get(name="erp").waiting.count() == 4
    assert (api.metric(BACKLOG), backlog.outbox().waiting) == (10, 0)

    receiver.answer = lambda call: 200
    work_after_the_pause()
    assert sorted(ids(receiver.heard())) == list("0123456789")
    assert api.metric(BACKLOG) == 0


def test_two_processes_queue_an_event_once(api, receiver, start):
    start(receiver.section())
    api.push()
    here, there = Endpoint.objects.get(), Endpoint.objects.get()

    trades.queue(here), trades.queue(there)

    assert here.waiting.count() == 1


def test_prune_drops_only_what_was_delivered_and_reconcile_minds_neither(api, receiver, start, command):
    start(receiver.section())
    api.push("delivered"), api.push("waiting")
    receiver.answers += [200, 503]
    work()
    api.push("not queued")
    writer.catch_up()

    assert (command("reconcile").status, command("prune", "--days", 0).status) == (0, 0)

    assert OutboxEntry.objects.count() == 1
    work_after_the_pause()
    assert ids(receiver.heard()) == ["delivered", "waiting", "not queued"]


def test_a_damaged_entry_holds_up_no_other_and_reconcile_names_it(api, receiver, start, command):
    start(receiver.section())
    api.push("damaged"), api.push("sound")
    trades.queue(endpoint := Endpoint.objects.get())
    OutboxEntry.objects.filter(id=endpoint.waiting.first().pk).update(messages=b"junk")

    work()

    assert ids(receiver.heard()) == ["sound"]
    assert [command("reconcile").status, command("reconcile", "--repair").status] == [1, 0]


@pytest.mark.long
def test_serve_sends_what_was_imported_before_it_ran(site):
    with Receiver() as receiver:
        site.configure(receiver.section())
        (site.folder / "trades.json").write_text(json.dumps([trade(tradeReference="imported")]))
        site.run_json("import_file", "trades.json", "--source", "erp")
        server = site.serve(HOOK_SECRET=SECRET)
        site.api.push("pushed")

        eventually(lambda: len(receiver.taken) == 2)

        assert (ids(receiver.heard()), server.stop()) == (["imported", "pushed"], 0)
