"""One member of a consumer group. An offset is committed only after its message's outcome is."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError

from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import lag
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.roles import Worker
from bunkerflow.messaging.streams import StreamMessage, Subscription
from bunkerflow.messaging.transports.kafka import clients

log = structlog.get_logger(__name__)

BATCH_SIZE = 5000
# Also how long the partitions of a consumer that was killed go unread.
SESSION_TIMEOUT_MS = 10_000
REBALANCE_WITHIN_MS = 30_000
MEASURE_EVERY_SECONDS = 3.0
_POLL_MS = 1000
_TOP_UP_MS = 20
_GATHER_SECONDS = 0.3
_REPLY_WITHIN_MS = 2000

Batch = dict[TopicPartition, list[ConsumerRecord]]


def worker(subscription: Subscription) -> Worker:
    consumer = Consumer(subscription)
    return Worker(f"kafka {subscription.group}", consumer.step, 0, consumer.close)  # the poll does the idling


class _Rebalance(ConsumerRebalanceListener):
    """Only sets a flag. It runs on the network thread, where a commit or any wait would break the client."""

    def __init__(self) -> None:
        self.is_under_way = True

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.is_under_way = True

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.is_under_way = False


class Consumer:
    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription
        self._client: KafkaConsumer | None = None
        self._rebalance = _Rebalance()
        self._uncommitted: dict[TopicPartition, OffsetAndMetadata] = {}
        self._measure_at = 0.0

    def step(self) -> bool:
        with self._starting_over_on_error():
            client = self._client or self._join()
            if self._rebalance.is_under_way:
                self._await_partitions(client)
            batch = self._gather(client)
        if batch:
            self._handle(client, batch)
        if self._uncommitted:
            self._commit(client)
        if not self._rebalance.is_under_way and time.monotonic() >= self._measure_at:
            self._measure(client)
        return bool(batch)

    def close(self) -> None:
        client, self._client = self._client, None
        self._uncommitted.clear()
        if client:
            with suppress(KafkaError):
                client.close(autocommit=False, timeout_ms=_REPLY_WITHIN_MS)

    @contextmanager
    def _starting_over_on_error(self) -> Iterator[None]:
        """After an error while unpacking a fetch, kafka-python's next poll would never return."""
        try:
            with clients.outage_on_error():
                yield
        except Exception:
            self.close()
            raise

    def _join(self) -> KafkaConsumer:
        client = self._client = clients.connect(
            KafkaConsumer,
            group_id=self._subscription.group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            max_poll_records=BATCH_SIZE,
            fetch_max_bytes=8 * 2**20,
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=SESSION_TIMEOUT_MS // 10,
            metrics_enabled=False,
        )
        client.bootstrap(clients.CONNECT_WITHIN_MS)
        if not (topics := self._existing_topics(client)):
            raise Outage(f"Kafka has no topic {' or '.join(self._subscription.topics)} that this user may read.")
        self._rebalance = _Rebalance()
        client.subscribe(list(topics), listener=self._rebalance)
        client.topics()  # the first metadata after subscribing counts as a change, which would cost a second rebalance
        return client

    def _await_partitions(self, client: KafkaConsumer) -> None:
        """Sees a join through in one call, which kafka-python has no public way to do.

        Left to short polls, it starts over whenever the reply comes between two of them. And if only a change of
        metadata began the join, it forgets it halfway, and stays without partitions.
        """
        log.info("kafka_joining")
        client._coordinator.request_rejoin()
        if not client._coordinator.ensure_active_group(REBALANCE_WITHIN_MS):
            raise Outage(f"Kafka has given the group {self._subscription.group} no partitions. Joining again.")
        log.info("kafka_joined", partitions=sorted(f"{each.topic} {each.partition}" for each in client.assignment()))

    def _existing_topics(self, client: KafkaConsumer) -> set[str]:
        return {topic for topic in self._subscription.topics if client.partitions_for_topic(topic)}

    def _gather(self, client: KafkaConsumer) -> Batch:
        """A poll gives one fetch, which may be small however long the backlog is, and a transaction is dear."""
        batch: Batch = client.poll(_POLL_MS)
        deadline = time.monotonic() + _GATHER_SECONDS
        while batch and time.monotonic() < deadline and not self._rebalance.is_under_way:
            room = BATCH_SIZE - sum(map(len, batch.values()))
            if not room or not (more := client.poll(_TOP_UP_MS, max_records=room)):
                break
            for partition, records in more.items():
                batch.setdefault(partition, []).extend(records)
        return batch

    def _handle(self, client: KafkaConsumer, batch: Batch) -> None:
        messages = [
            StreamMessage(each.topic, each.partition, each.offset, each.timestamp, each.key, each.value)
            for records in batch.values()
            for each in records
        ]
        try:
            self._subscription.handle(messages)
        except Exception:
            # Withholding the commit is not enough: the client's position has moved on, in every partition.
            with self._starting_over_on_error():
                for partition, records in batch.items():
                    client.seek(partition, records[0].offset)
            raise
        for partition, records in batch.items():
            self._uncommitted[partition] = OffsetAndMetadata(records[-1].offset + 1, "", -1)

    def _commit(self, client: KafkaConsumer) -> None:
        """A commit that fails is tried again after the next poll, unless the partition has gone to another member."""
        mine = client.assignment()
        self._uncommitted = {partition: offset for partition, offset in self._uncommitted.items() if partition in mine}
        if self._rebalance.is_under_way:
            return
        try:
            client.commit(self._uncommitted, timeout_ms=_REPLY_WITHIN_MS)
        except KafkaError as error:
            log.warning("kafka_commit_failed", error=describe(error))
        else:
            self._uncommitted = {}

    def _measure(self, client: KafkaConsumer) -> None:
        """Also the only way to notice a broker or a topic that is away: a poll then just returns nothing."""
        try:
            ends = client.end_offsets(list(client.assignment()), timeout_ms=_REPLY_WITHIN_MS)
            positions = {partition: client.position(partition, timeout_ms=_REPLY_WITHIN_MS) for partition in ends}
            topics = self._existing_topics(client)
        except KafkaError as error:
            # Not raised: backing off would also hold up the partitions whose brokers do answer.
            log.error("kafka_unreachable", error=describe(error))
            return
        finally:
            self._measure_at = time.monotonic() + MEASURE_EVERY_SECONDS
        if missing := sorted(set(self._subscription.topics) - topics):
            log.error("kafka_topic_missing", topics=missing)
        if topics - client.subscription():
            self.close()
        behind = {partition: max(0, ends[partition] - at) for partition, at in positions.items() if at is not None}
        with suppress(*DATABASE_AWAY):
            lag.store(self._subscription.group, behind)
