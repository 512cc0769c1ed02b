"""What a test does to a Kafka broker, and sees of it."""

from contextlib import closing
from functools import cached_property
from typing import NamedTuple
from uuid import uuid4

import confluent_kafka
import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
    ResourcePatternType,
    ResourceType,
)

from tests.support.programs import eventually

_PATIENCE = 60


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


class Kafka:
    """It speaks through librdkafka, so the product's client is never its own witness."""

    def __init__(self, bootstrap, proxy=None, broker=None):
        """The product is sent through the proxy, if there is one. The test itself goes straight to the broker."""
        self._proxy, self.broker = proxy, broker
        self.bootstrap = proxy.bootstrap if proxy else bootstrap
        self.environment = {"KAFKA_BOOTSTRAP_SERVERS": self.bootstrap}
        self._partitions = {}
        self._options = {"bootstrap.servers": bootstrap, "log_level": 0, "enable.metrics.push": False}
        self._options |= {"reconnect.backoff.max.ms": 500}

    @property
    def faults(self):
        return self._proxy or pytest.skip("This needs the proxy, which only the tests' own broker has.")

    @cached_property
    def admin(self):
        return AdminClient(self._options)

    def create_topic(self, name=None, partitions=1, **settings):
        """An empty one, whatever was there. Returns its name: a new one, unless the product dictates it."""
        if name:
            self.delete_topic(name)
        name = name or unique("topic")
        topic = NewTopic(name, partitions, config={key.replace("_", "."): value for key, value in settings.items()})
        eventually(lambda: not self.admin.create_topics([topic])[name].exception(_PATIENCE))
        self._partitions[name] = partitions
        self._await_leaders(name)
        return name

    def add_partition(self, topic):
        self._partitions[topic] += 1
        self.admin.create_partitions([NewPartitions(topic, self._partitions[topic])])[topic].result(_PATIENCE)
        self._await_leaders(topic)

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].exception(_PATIENCE)
        eventually(lambda: name not in self.admin.list_topics(timeout=_PATIENCE).topics)

    def configure(self, topic, **settings):
        entries = [
            ConfigEntry(key.replace("_", "."), str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in settings.items()
        ]
        _finish(self.admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=entries)]))

    def delete_records(self, topic, before, partition=0):
        _finish(self.admin.delete_records([confluent_kafka.TopicPartition(topic, partition, before)]))

    def forget_group(self, group):
        """As when its offsets expire."""
        _finish(self.admin.delete_consumer_groups([group]))

    def commit(self, group, topic, offset, partition=0):
        """As an operator would, while the group has no members."""
        with closing(self.consumer(group)) as consumer:
            consumer.commit(offsets=[confluent_kafka.TopicPartition(topic, partition, offset)], asynchronous=False)

    def allow(self, user, operation, kind, name):
        rule = (ResourceType[kind], name, ResourcePatternType.LITERAL, f"User:{user}", "*", AclOperation[operation])
        _finish(self.admin.create_acls([AclBinding(*rule, AclPermissionType.ALLOW)]))

    def producer(self, **options):
        return confluent_kafka.Producer(self._options | options)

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
        with closing(self.consumer("tests")) as consumer:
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
        with closing(self.consumer(group)) as consumer:
            found = _once_answered(lambda: consumer.committed(self._all_of(topic), _PATIENCE))
        return [max(0, each.offset) for each in found]

    def starts(self, topic):
        """The oldest offset that each partition still has."""
        return self._offsets(topic, OffsetSpec.earliest())

    def ends(self, topic):
        """The offset that each partition's next record will have."""
        return self._offsets(topic, OffsetSpec.latest())

    def consumer(self, group, **options):
        manual = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return confluent_kafka.Consumer(self._options | manual | options)

    def _offsets(self, topic, which):
        def ask():
            self._await_leaders(topic)  # after a restart, the client would go by its memory that there are none
            asked = self.admin.list_offsets(dict.fromkeys(self._all_of(topic), which), request_timeout=_PATIENCE)
            return [asked[each].result(_PATIENCE).offset for each in self._all_of(topic)]

        return _once_answered(ask)

    def _await_leaders(self, topic):
        def are_known():
            found = self.admin.list_topics(topic, _PATIENCE).topics[topic].partitions.values()
            return sum(each.leader >= 0 for each in found) == self._partitions[topic]

        _once_answered(are_known)

    def _all_of(self, topic, *offset):
        return [confluent_kafka.TopicPartition(topic, number, *offset) for number in range(self._partitions[topic])]


def unique(prefix):
    """A name for a topic or a group that no other test on the broker has."""
    return f"{prefix}-{uuid4().hex[:12]}"


def _once_answered(question):
    """Asks until the answer is true. A broker that has just started refuses what it will soon answer."""

    def answer():
        try:
            return question()
        except confluent_kafka.KafkaException as error:
            raise ConnectionError(error) from error

    return eventually(answer, _PATIENCE)


def _finish(futures):
    for future in futures.values():
        future.result(_PATIENCE)
