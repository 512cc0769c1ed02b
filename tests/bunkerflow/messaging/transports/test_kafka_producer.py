from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka import clients, consumer, producer
from bunkerflow.runtime.loop import Outage
from ingestion.channels import kafka as channel
from sources import port_feed
from tests.bunkerflow.messaging.support import step_until
from tests.stand_ins.kafka import Api
from tests.support.letters import current, letters

pytest_plugins = ["tests.support.brokers"]


@pytest.fixture
def topic(kafka):
    return kafka.create_topic(partitions=3)


@pytest.fixture
def transport(topic):
    with closing(producer.KafkaTransport(lambda body: (topic, body[:1]))) as transport:
        yield transport


@pytest.fixture
def stored(kafka, topic):
    return lambda key=b"": [record.value for record in kafka.read(topic) if record.key.startswith(key)]


def test_the_messages_of_a_key_are_stored_once_and_in_order_when_a_reply_is_lost(kafka, transport, stored):
    kafka.faults.lose_reply(Api.PRODUCE)
    assert transport.send([Message(body) for body in (b"a1", b"b1", b"a2", b"a3", b"b2")]) == []
    assert (stored(b"a"), stored(b"b")) == ([b"a1", b"a2", b"a3"], [b"b1", b"b2"])


def test_only_the_message_that_is_too_large_is_refused(transport, stored):
    large = Message(b"a" * 1_100_000)
    [refusal] = transport.send([Message(b"a1"), Message(b"b1"), large, Message(b"a3")])
    assert (refusal.message, refusal.code) == (large, "message_too_large")
    assert sorted(stored()) == [b"a1", b"a3", b"b1"]


def test_of_a_batch_that_is_too_large_for_the_topic_only_the_large_message_is_refused(kafka):
    topic = kafka.create_topic(max_message_bytes=1000)
    bodies = [bytes([key]) * (2000 if key == ord("d") else 400) for key in b"abcdefgh"]
    with closing(producer.KafkaTransport(lambda body: (topic, body[:1]))) as transport:
        [refusal] = transport.send([Message(body) for body in bodies])
    assert refusal.message.body == bodies.pop(3)
    assert sorted(record.value for record in kafka.read(topic)) == bodies


def test_a_broker_that_is_away_is_an_outage_and_no_refusal(kafka, transport, stored, monkeypatch):
    transport.send([Message(b"a1")])
    kafka.faults.down()
    with monkeypatch.context() as patch:
        patch.setattr(clients, "CONNECT_WITHIN_MS", 300)
        with pytest.raises(Outage, match="No broker can be reached"):
            transport.send([Message(b"a2"), Message(b"a3")])
    kafka.faults.up()
    assert transport.send([Message(b"a2"), Message(b"a3")]) == []
    assert stored() == [b"a1", b"a2", b"a3"]


def test_a_broker_that_is_slow_is_waited_for_as_long_as_event_hubs_advises(kafka, transport, stored, monkeypatch):
    transport.send([Message(b"a1")])
    monkeypatch.setattr(clients, "CONNECT_WITHIN_MS", 200)
    kafka.faults.delay(Api.PRODUCE, 1)
    assert transport.send([Message(b"a2")]) == []
    assert (stored(), kafka.faults.requests(Api.PRODUCE)) == ([b"a1", b"a2"], 2)
    assert transport._client.config["request_timeout_ms"] == 60_000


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
