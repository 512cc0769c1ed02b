import signal

import pytest

from tests.faults.deployed.database import BATCHES, LANDINGS
from tests.faults.deployed.deployment import GROUP, ROLES, TOPIC
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")

DUPLICATES = 'bunkerflow_records_total{channel="stream",outcome="duplicate"}'


def test_the_kafka_consumer_is_killed_between_its_two_commits(deployment):
    committed, duplicates = deployment.kafka.committed(GROUP, TOPIC), deployment.api.metric(DUPLICATES)
    with deployment.database.gate("kafka-consumer", BATCHES, at_commit=True) as held:
        deployment.produce(*deployment.new(30))
        held()
        deployment.kill("kafka-consumer")
    assert deployment.kafka.committed(GROUP, TOPIC) == committed

    deployment.start("kafka-consumer")
    deployment.verify()
    assert deployment.api.metric(DUPLICATES) > duplicates


def test_the_database_fails_in_the_middle_of_a_polled_batch(deployment):
    database, committed = deployment.database, deployment.kafka.committed(GROUP, TOPIC)
    with database.gate("kafka-consumer", BATCHES) as held:
        deployment.produce(*deployment.new(30))
        connection = held()
        assert deployment.kafka.committed(GROUP, TOPIC) == committed
        assert database.column("SELECT pg_terminate_backend(%s)", connection) == [True]
    deployment.verify()


def test_a_second_consumer_joins_in_the_middle_of_a_batch(deployment):
    def second_has_logged(event):
        return f'"{event}", "worker": "kafka {GROUP}"' in deployment.processes["kafka-consumer 2"].output

    with deployment.database.gate("kafka-consumer", BATCHES) as held:
        deployment.produce(*deployment.new(30))
        held()
        deployment.start("kafka-consumer 2")
        eventually(lambda: second_has_logged("kafka_joining"))
    deployment.produce(*deployment.new(30))
    eventually(lambda: second_has_logged("kafka_joined"))
    deployment.produce(*deployment.new(30))
    eventually(lambda: second_has_logged("consumed"))

    assert deployment.stop("kafka-consumer 2") == [0]
    deployment.produce(*deployment.new(30))
    deployment.verify()


def test_poison_is_kept_once_and_the_consumer_moves_on(deployment):
    poison = [b"\xff\xfe", b'{"a": "\0"}', b'{"quantityMt": NaN}', b'{"a": 1, "a": 2}', b"[" * 10_000]
    deployment.kafka.produce(TOPIC, *poison, *poison, partition=0)
    deployment.produce(*deployment.new(30))
    deployment.verify()

    kept = deployment.database.column("SELECT raw FROM messaging_deadletter WHERE record_id = '' AND times_seen = 2")
    assert sorted(kept) == sorted(poison)


@pytest.mark.long
def test_a_bus_lock_is_lost_while_its_messages_land(deployment):
    landing = deployment.processes["landing"]
    losses = landing.output.count("locks_lost")
    with deployment.database.gate("landing", LANDINGS) as held:
        deployment.push(*deployment.new(30))
        held()
        deployment.bus.expire_locks()
    eventually(lambda: landing.output.count("locks_lost") > losses)
    deployment.verify()


@pytest.mark.long
def test_postgresql_is_killed_and_stays_away_for_longer_than_all_deliveries(deployment):
    api, bus, landing = deployment.api, deployment.bus, deployment.processes["landing"]
    with deployment.load() as load:
        landing.send_signal(signal.SIGSTOP)  # so that there are messages on the bus when the database goes
        eventually(lambda: bus.depth().total > 100)
        deployment.database.crash()
        landing.send_signal(signal.SIGCONT)

        refusal = api.push()
        assert (refusal.status, "Retry-After" in refusal.headers, api.get("/health/ready").status) == (503, True, 503)
        assert all(probe.get("/health/live").status == 200 for probe in deployment.probes.values())
        for _ in range(12):
            failures = landing.output.count("worker_failed")
            bus.expire_locks()
            eventually(lambda: landing.output.count("worker_failed") > failures)  # noqa: B023
        assert max(message.delivery_count for message in bus.peek()) <= 3

        deployment.database.start()
        load.flows()
    deployment.verify()


@pytest.mark.long
def test_every_role_stops_on_sigterm_under_load(deployment):
    with deployment.load(pause=0.1) as load:
        load.flows(100)
        assert deployment.stop(*ROLES) == [0] * len(ROLES)
    deployment.start(*ROLES)
    deployment.verify()
