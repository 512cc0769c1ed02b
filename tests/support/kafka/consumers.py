"""Fixtures for the tests of the Kafka consumer. PYTEST_DONT_REWRITE, since tests also import this plugin."""

import json

import pytest

from bunkerflow.messaging import streams
from bunkerflow.messaging.transports.kafka import consumer, member
from ingestion.channels import kafka as channel
from tests.support.kafka.client import unique
from tests.support.trades import trade

pytest_plugins = ["tests.support.brokers"]
once = pytest.mark.only_on("sqlite")


def message(record_id, **changes):
    return json.dumps(trade(sourceRecordId=str(record_id), **changes)).encode()


@pytest.fixture
def topic(kafka):
    return kafka.create_topic(partitions=2)


@pytest.fixture
def group():
    return unique("group")


@pytest.fixture
def join(db, group, configure, monkeypatch):
    """Makes a consumer of a topic: for the source `port`, or with the given handler."""
    monkeypatch.setattr(consumer, "MEASURE_EVERY_SECONDS", 0)
    monkeypatch.setattr(consumer, "_POLL_MS", 100)
    monkeypatch.setattr(member, "FETCH_WAIT_MS", 20)
    made = []

    def make(topic=None, handle=None, settings=""):
        if topic:
            configure(f'[sources.port.kafka]\ntopic = "{topic}"\ngroup = "{group}"\n{settings}')
        [subscription] = [streams.Subscription((topic,), group, handle)] if handle else channel.subscriptions()
        made.append(consumer.Consumer(subscription))
        return made[-1]

    yield make
    for each in made:
        each.close()
