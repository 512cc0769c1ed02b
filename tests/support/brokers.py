"""Kafka, Service Bus and Redis for a test: a throwaway one each, unless a variable names a real one.

A real broker is emptied by the tests, so name only one that holds nothing of value, and run them one at a time.
A test that stages a fault is then skipped. PYTEST_DONT_REWRITE, since tests also import this plugin.
"""

import os
import subprocess
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

import confluent_kafka
import pytest
import redis
from azure.servicebus import ServiceBusClient, ServiceBusReceiveMode, ServiceBusSubQueue
from confluent_kafka.admin import AdminClient, NewTopic

from tests.stand_ins.kafka import KafkaStandIn
from tests.stand_ins.servicebus import DEAD_LETTER_QUEUE, TOPIC, ServiceBusStandIn
from tests.support.programs import eventually, find, free_port

_PATIENCE = 30


class _Broker:
    def __init__(self, stand_in):
        self._stand_in = stand_in

    @property
    def faults(self):
        """The stand-in's controls."""
        return self._stand_in or pytest.skip("Only the stand-in can stage this.")


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


class Kafka(_Broker):
    """It speaks through librdkafka, so the product's client is never its own witness."""

    def __init__(self, bootstrap, stand_in=None):
        super().__init__(stand_in)
        self.bootstrap = bootstrap
        self.environment = {"KAFKA_BOOTSTRAP_SERVERS": bootstrap}
        self._partitions = {}
        self._options = {"bootstrap.servers": bootstrap, "log_level": 0, "enable.metrics.push": False}

    def create_topic(self, name, partitions=1):
        """An empty one, whatever was there."""
        self._partitions[name] = partitions
        if self._stand_in:
            return self._stand_in.create_topic(name, partitions)
        admin = AdminClient(self._options)
        with suppress(confluent_kafka.KafkaException):
            admin.delete_topics([name])[name].result(_PATIENCE)
        return eventually(lambda: not admin.create_topics([NewTopic(name, partitions)])[name].exception(_PATIENCE))

    def producer(self, **options):
        return confluent_kafka.Producer(self._options | {"reconnect.backoff.max.ms": 500} | options)

    def produce(self, topic, *values, key=None, partition=-1, **options):
        """Returns once the broker has them all."""
        producer, errors = self.producer(**options), []
        for value in values:
            producer.produce(topic, value, key, partition, on_delivery=lambda error, _: errors.append(error))
        producer.flush(_PATIENCE)
        assert errors == [None] * len(values)

    def read(self, topic):
        """Every record, by partition and offset."""
        records, unfinished = [], self._partitions[topic]
        with closing(self._consumer("tests")) as consumer:
            consumer.assign(self._all_of(topic, confluent_kafka.OFFSET_BEGINNING))
            while unfinished:
                message = consumer.poll(_PATIENCE)
                assert message is not None
                if not message.error():
                    records.append(Record(message.partition(), message.offset(), message.key(), message.value()))
                elif message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                    consumer.pause([confluent_kafka.TopicPartition(topic, message.partition())])
                    unfinished -= 1
        return sorted(records)

    def committed(self, group, topic):
        """The group's offset in each partition; 0 where it has none."""
        with closing(self._consumer(group)) as consumer:
            return [max(0, each.offset) for each in consumer.committed(self._all_of(topic), _PATIENCE)]

    def ends(self, topic):
        """The offset that each partition's next record will have."""
        with closing(self._consumer("tests")) as consumer:
            return [consumer.get_watermark_offsets(each, _PATIENCE)[1] for each in self._all_of(topic)]

    def _all_of(self, topic, *offset):
        return [confluent_kafka.TopicPartition(topic, number, *offset) for number in range(self._partitions[topic])]

    def _consumer(self, group):
        options = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True}
        return confluent_kafka.Consumer(self._options | options | {"fetch.wait.max.ms": 10})


class ServiceBus(_Broker):
    """A namespace with the entities of infra/servicebus-emulator.json."""

    def __init__(self, root_connection_string, stand_in=None):
        super().__init__(stand_in)
        self._root = root_connection_string
        roles = ("SERVICEBUS_SEND", "SERVICEBUS_LISTEN", "SERVICEBUS_DEADLETTER")
        self.environment = stand_in.environment if stand_in else dict.fromkeys(roles, root_connection_string)

    @classmethod
    def of(cls, stand_in):
        return cls(stand_in.connection_string(), stand_in)

    def client(self):
        return ServiceBusClient.from_connection_string(self._root, retry_total=0)

    def send(self, *messages):
        with self.client() as client:
            client.get_topic_sender(TOPIC).send_messages(list(messages))

    def take(self, *, queue=False, dead_letters=False):
        """Removes and returns what the subscription holds, or its dead-letter queue, or the queue of notices."""
        options = {"receive_mode": ServiceBusReceiveMode.RECEIVE_AND_DELETE}
        options["sub_queue"] = ServiceBusSubQueue.DEAD_LETTER if dead_letters else None
        with self.client() as client:
            if queue:
                receiver = client.get_queue_receiver(DEAD_LETTER_QUEUE, **options)
            else:
                receiver = client.get_subscription_receiver(TOPIC, "landing", **options)
            with receiver:
                taken = []
                while receiver.peek_messages(sequence_number=1):
                    taken += receiver.receive_messages(500, 0.5)
                return taken


class Redis:
    def __init__(self, url):
        self.url = url
        self.environment = {"REDIS_URL": url}
        self.client = redis.Redis.from_url(url)

    @classmethod
    def start(cls, stack, folder):
        """A server that lasts as long as the `ExitStack`."""
        port = free_port()
        command = [find("redis-server", "Redis (apt install redis-server)"), "--bind", "127.0.0.1", "--save", ""]
        server = subprocess.Popen([*command, "--port", str(port)], cwd=folder, stdout=subprocess.DEVNULL)
        stack.enter_context(server)
        stack.callback(server.kill)
        started = cls(f"redis://127.0.0.1:{port}/0")
        eventually(started._answers)
        return started

    def flush(self):
        self.client.flushdb()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


@pytest.fixture
def kafka(settings):
    """A broker without topics, in force in this process. For others: `site.env |= kafka.environment`."""
    with ExitStack() as stack:
        if real := os.environ.get("TEST_KAFKA"):
            broker = Kafka(real)
        else:
            stand_in = stack.enter_context(KafkaStandIn(first_rebalance_ms=50))
            broker = Kafka(stand_in.bootstrap, stand_in)
        settings.KAFKA_BOOTSTRAP_SERVERS = broker.bootstrap.split(",")
        yield broker


@pytest.fixture
def servicebus(request, settings):
    """An empty namespace, in force in this process. An indirect parameter holds options for the stand-in."""
    with ExitStack() as stack:
        options = getattr(request, "param", {})
        if (real := os.environ.get("TEST_SERVICEBUS")) and not options:
            bus = ServiceBus(real)
            for which in ({}, {"queue": True}, {"dead_letters": True}):
                bus.take(**which)
        else:
            bus = ServiceBus.of(stack.enter_context(ServiceBusStandIn(**options)))
        for name, value in bus.environment.items():
            setattr(settings, name, value)
        yield bus


@pytest.fixture
def redis_server(settings, tmp_path):
    with ExitStack() as stack:
        real = os.environ.get("TEST_REDIS")
        server = Redis(real) if real else Redis.start(stack, tmp_path)
        server.flush()
        settings.REDIS_URL = server.url
        yield server
