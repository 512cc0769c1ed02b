import socket
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import CommitFailedError, RebalanceInProgressError

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.kafka import Api, KafkaStandIn
from tests.stand_ins.parent import StandInError

TOPIC = "trades"


@pytest.fixture
def broker():
    with KafkaStandIn(first_rebalance_ms=50) as stand_in:
        stand_in.create_topic(TOPIC, partitions=2)
        yield stand_in


def produce(broker, *values):
    with closing(KafkaProducer(bootstrap_servers=broker.bootstrap)) as producer:
        for value in values:
            producer.send(TOPIC, value, partition=0).get(timeout=10)


def group_member(broker):
    consumer = KafkaConsumer(
        TOPIC,
        bootstrap_servers=broker.bootstrap,
        group_id="readers",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        fetch_max_wait_ms=50,
    )
    # Metadata that arrives in the middle of the first join can stall kafka-python.
    consumer.partitions_for_topic(TOPIC)
    return closing(consumer)


def read(consumer, count):
    values, deadline = [], time.monotonic() + 20
    while len(values) < count and time.monotonic() < deadline:
        values += [record.value for records in consumer.poll(500).values() for record in records]
    return values


def test_a_group_reads_what_was_produced_and_commits_unless_an_error_is_injected(broker):
    produce(broker, b"first", b"second")
    with group_member(broker) as consumer:
        assert read(consumer, 2) == [b"first", b"second"]
        assert consumer.assignment() == {TopicPartition(TOPIC, 0), TopicPartition(TOPIC, 1)}
        consumer.commit()
        assert consumer.committed(TopicPartition(TOPIC, 0)) == 2

        broker.inject_error(Api.OFFSET_COMMIT, RebalanceInProgressError.errno)
        with pytest.raises((CommitFailedError, RebalanceInProgressError)):
            consumer.commit()


def test_records_survive_a_refusing_and_a_resetting_broker(broker):
    produce(broker, b"before")

    broker.down()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((LOOPBACK, broker.port))
    broker.reset()
    with socket.create_connection((LOOPBACK, broker.port), timeout=10) as accepted:
        assert accepted.recv(1) == b""
    broker.up()

    produce(broker, b"after")
    with group_member(broker) as consumer:
        assert read(consumer, 2) == [b"before", b"after"]


def test_a_command_that_fails_raises_in_the_test(broker):
    with pytest.raises(StandInError, match="already exists"):
        broker.create_topic(TOPIC)


def test_the_process_ends_by_itself_when_its_pipe_closes(capfd):
    with KafkaStandIn() as stand_in:
        client = socket.create_connection((LOOPBACK, stand_in.port))
        stand_in.create_topic(TOPIC)
    client.close()
    assert stand_in._process.returncode == 0
    assert capfd.readouterr().err == ""
