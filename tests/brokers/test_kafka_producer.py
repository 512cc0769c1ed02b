from contextlib import closing

import pytest
from django.core.management import CommandError, call_command
from kafka.errors import MessageSizeTooLargeError, NotEnoughReplicasError

from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka import consumer, producer
from ingestion.channels import kafka as channel
from sources import port_feed
from tests.brokers.support import step_until
from tests.stand_ins.kafka import Api
from tests.support.letters import current, letters

pytest_plugins = ["tests.support.brokers"]

TOPIC = "keyed"


@pytest.fixture
def transport(kafka):
    kafka.create_topic(TOPIC, partitions=3)
    with closing(producer.KafkaTransport(lambda body: (TOPIC, body[:1]))) as transport:
        yield transport


def stored(kafka, key):
    return [record.value for record in kafka.read(TOPIC) if record.key == key]


def test_the_messages_of_a_key_keep_their_order_through_a_retry(kafka, transport):
    kafka.faults.inject_error(Api.PRODUCE, NotEnoughReplicasError.errno)
    assert transport.send([Message(body) for body in (b"a1", b"b1", b"a2", b"a3", b"b2")]) == []
    assert (stored(kafka, b"a"), stored(kafka, b"b")) == ([b"a1", b"a2", b"a3"], [b"b1", b"b2"])


def test_only_the_message_that_is_too_large_is_refused(kafka, transport):
    large = Message(b"a" * 1_100_000)
    [refusal] = transport.send([Message(b"a1"), Message(b"b1"), large, Message(b"a3")])
    assert (refusal.message, refusal.code) == (large, "message_too_large")
    assert sorted(record.value for record in kafka.read(TOPIC)) == [b"a1", b"a3", b"b1"]


def test_a_batch_that_the_broker_finds_too_large_is_sent_one_by_one(kafka, transport):
    bodies = [f"{key}1".encode() for key in "abcdefgh"]
    kafka.faults.inject_error(Api.PRODUCE, MessageSizeTooLargeError.errno)
    assert transport.send([Message(body) for body in bodies]) == []
    assert sorted(record.value for record in kafka.read(TOPIC)) == bodies


def test_a_broker_that_is_away_is_an_outage_and_no_refusal(kafka, transport, monkeypatch):
    monkeypatch.setattr(producer, "DELIVER_WITHIN_MS", 1500)
    transport.send([Message(b"a1")])
    kafka.faults.down()
    with pytest.raises(Outage, match="Kafka at"):
        transport.send([Message(b"a2"), Message(b"a3")])
    kafka.faults.up()
    assert transport.send([Message(b"a2"), Message(b"a3")]) == []
    assert stored(kafka, b"a") == [b"a1", b"a2", b"a3"]


@pytest.mark.only_on("sqlite")
def test_the_port_feed_is_three_good_trades_and_a_bad_one_or_any_number(kafka, api):
    kafka.create_topic(port_feed.TOPIC)
    call_command("seed_kafka")
    call_command("seed_kafka", "--good", "50", "--bad", "0", "--seed", "1")

    [subscription] = channel.subscriptions()
    with closing(consumer.Consumer(subscription)) as reader:
        step_until(lambda: len(current(api)) == 53, reader)
    assert [(each["sourceRecordId"], each["details"][0]["code"]) for each in letters(api)] == [
        ("PORT-0-4", "invalid_imo")
    ]


def test_seeding_without_kafka_says_what_to_set():
    with pytest.raises(CommandError, match="Set KAFKA_BOOTSTRAP_SERVERS"):
        call_command("seed_kafka")
