from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.deployed.database import BATCHES, LANDINGS, OUTBOX
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")


def test_without_a_fault_every_channel_crosses_the_bus_and_reaches_the_lake(deployment):
    with deployment.load(pause=0.1) as load:
        load.flows(400)
        eventually(lambda: deployment.buyer.orders)
    deployment.verify()

    assert {row["Channel"] for row in deployment.site.lake_rows()} == {"Api", "Stream", "Batch"}
    assert deployment.bus.traffic().messages >= deployment.landed()
    assert {probe.metric("bunkerflow_landed_events") for probe in deployment.probes.values()} == {deployment.landed()}


@pytest.mark.parametrize(("at_commit", "resend"), [(False, "Accepted"), (True, "Duplicate")])
@pytest.mark.long
def test_the_api_is_killed_before_its_commit_or_before_its_reply(deployment, at_commit, resend):
    [trade] = deployment.new()
    with ThreadPoolExecutor() as pool, deployment.database.gate("api", OUTBOX, at_commit=at_commit) as held:
        first = pool.submit(deployment.push, trade)
        held()
        deployment.kill("api")
    deployment.start("api")

    assert (first.result(), deployment.push(trade)) == (None, [resend])
    deployment.verify()


@pytest.mark.long
def test_the_same_records_come_on_three_channels_at_once_and_in_opposite_orders(deployment):
    trades = deployment.new(100)
    with ThreadPoolExecutor(4) as pool:
        # The pull has the trades in hand when the others arrive, and all go on together.
        with deployment.database.gate("celery-worker", BATCHES, only_if="NEW.accepted > 0") as held:
            deployment.feed.show(trades[::2])
            held()
            deployment.produce(*trades)
            pushes = [pool.submit(deployment.push, *trades[::step]) for step in (1, -1, 1, -1)]
            eventually(lambda: deployment.database.is_in_transaction("kafka-consumer"))
        assert all(set(push.result()) <= {"Accepted", "Duplicate"} for push in pushes)
    deployment.verify()


@pytest.mark.parametrize(("role", "table"), [("api", OUTBOX), ("landing%", LANDINGS)])
@pytest.mark.long
def test_a_lower_id_commits_after_a_higher_one_has_reached_the_lake(deployment, role, table):
    def reach_the_lake(trades):
        return {row["SourceRecordId"] for row in deployment.site.lake_rows()} & {each.record_id for each in trades}

    early, *later = deployment.new(3)
    # Each has one receiver. One that started later might find the held message unlocked again, and wait behind it.
    deployment.start("landing 2")
    with ThreadPoolExecutor() as pool, deployment.database.gate(role, table) as held:
        pool.submit(deployment.push, early)
        held()
        # One may go to the held receiver, or share a lock with the early trade and hold up any in its batch.
        deployment.produce(later[0])
        try:
            eventually(lambda: reach_the_lake(later), seconds=8)
        except AssertionError:
            deployment.feed.show([later[1]])
            eventually(lambda: reach_the_lake(later))
        assert not reach_the_lake([early])
    assert deployment.stop("landing 2") == [0]
    deployment.verify()
    assert reach_the_lake([early])
