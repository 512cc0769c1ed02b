import signal

import pytest

from bunkerflow.contract.events import event_id
from tests.faults.deployed.database import OUTBOX
from tests.stand_ins.servicebus import Role
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")

LEASE = "relay events"
AGE = 'bunkerflow_outbox_age_seconds{destination="events"}'
RETRIES = "bunkerflow_publish_retries_total"


@pytest.mark.long
def test_the_relay_is_killed_after_claiming(deployment):
    deployment.bus.silent()
    deployment.push(*deployment.new(20))
    eventually(lambda: deployment.database.holds_lease(LEASE))
    deployment.kill("relay")
    deployment.bus.up()
    deployment.bus.disconnect()
    deployment.start("relay")
    deployment.verify()


def test_the_relay_is_killed_after_sending_and_sends_again_outside_the_duplicate_window(deployment):
    bus, before = deployment.bus, deployment.bus.traffic().messages
    with deployment.database.gate("relay", OUTBOX, "UPDATE", only_if="NEW.published_at IS NOT NULL") as held:
        deployment.push(*deployment.new(20))
        held()
        deployment.kill("relay")
    bus.end_duplicate_windows()
    deployment.start("relay")

    deployment.verify()
    assert bus.traffic().messages - before == 40


@pytest.mark.long
def test_the_bus_s_reply_is_lost(deployment):
    bus, before = deployment.bus, deployment.bus.traffic().duplicates
    bus.lose_replies()
    deployment.push(*deployment.new(20))
    deployment.verify()
    assert bus.traffic().duplicates - before == 20


@pytest.mark.long
def test_a_relay_is_paused_past_its_lease_while_another_takes_over(deployment):
    database, first = deployment.database, deployment.processes["relay"]

    def paused_while_sending():
        first.send_signal(signal.SIGSTOP)
        if database.holds_lease(LEASE) and not database.is_in_transaction("relay"):
            return True
        first.send_signal(signal.SIGCONT)
        return False

    deployment.bus.set_latency(0.5)
    trades = deployment.new(20)
    deployment.push(*trades)
    eventually(paused_while_sending)
    deployment.bus.set_latency(0)
    deployment.start("relay 2")
    deployment.checker.sending(amendments := [trade._replace(version=2) for trade in trades])
    assert deployment.push(*amendments) == ["Amended"] * 20
    eventually(lambda: deployment.api.metric(AGE) == 0)

    deployment.bus.end_duplicate_windows()
    first.send_signal(signal.SIGCONT)
    assert deployment.stop("relay 2") == [0]
    deployment.push(*deployment.new())
    deployment.verify()


@pytest.mark.parametrize(
    ("fault", "arguments", "logged"),
    [
        ("down", [], "worker_failed"),
        ("server_busy", [], "worker_failed"),
        ("silent", [], "No answer in 15 seconds"),
        ("remove_entity", [], "Check that it exists"),
        ("revoke_key", [Role.SEND], "in SERVICEBUS_SEND"),
    ],
)
@pytest.mark.long
def test_while_the_bus_fails_the_api_accepts_and_everything_waits_loudly(deployment, fault, arguments, logged):
    api, relay = deployment.api, deployment.processes["relay"]
    retries, lines = api.metric(RETRIES), relay.output.count(logged)
    getattr(deployment.bus, fault)(*arguments)

    assert deployment.push(*deployment.new(20)) == ["Accepted"] * 20
    deployment.produce(*deployment.new(20))
    eventually(lambda: relay.output.count(logged) > lines)
    eventually(lambda: api.metric(RETRIES) > retries and api.metric(AGE) > 1)
    assert deployment.push(*deployment.new()) == ["Accepted"]

    deployment.bus.up()
    deployment.verify()


@pytest.mark.long
def test_only_an_oversized_message_is_dead_lettered_and_its_replay_arrives(deployment):
    api, landed, trades = deployment.api, deployment.landed(), deployment.new(20)
    deployment.bus.treat_as_oversized(event_id("desk", trades[7].record_id, 1))
    deployment.push(*trades)

    eventually(lambda: deployment.landed() == landed + 19)
    [letter] = eventually(lambda: api.all("/dead-letters", code="message_too_large"))
    deployment.bus.up()
    assert api.post(f"/dead-letters/{letter['id']}/replay", {}).status == 200
    deployment.checker.excused_letters.add(letter["id"])
    deployment.verify()
