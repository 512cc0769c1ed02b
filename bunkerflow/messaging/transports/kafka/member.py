"""Membership of a consumer group, with all that kafka-python has no public way to do."""

from collections.abc import Iterable
from contextlib import suppress

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from bunkerflow.messaging.streams import Subscription
from bunkerflow.messaging.transports.kafka import clients
from bunkerflow.runtime.loop import Outage

log = structlog.get_logger(__name__)

# Also how long the partitions of a consumer that was killed go unread.
SESSION_TIMEOUT_MS = 10_000
REBALANCE_WITHIN_MS = 30_000
REPLY_WITHIN_MS = 2000
# How long a broker keeps a fetch open for news. Other requests to it queue behind that.
FETCH_WAIT_MS = 500


class Member(ConsumerRebalanceListener):
    """A consumer's membership of its group.

    Its listeners only set flags. They run on the network thread, where any wait would break the client.
    """

    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription
        self._is_joining = True
        self.is_reassigned = True
        """A rebalance has begun since `await_partitions`, so the client's positions are not to be trusted."""
        self.client: KafkaConsumer = clients.connect(
            KafkaConsumer,
            group_id=subscription.group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # or the client would step over lost messages by itself
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=FETCH_WAIT_MS,
            fetch_max_bytes=8 * 2**20,
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=SESSION_TIMEOUT_MS // 10,
            metrics_enabled=False,
        )

    def subscribe(self) -> None:
        self.client.bootstrap(clients.CONNECT_WITHIN_MS)
        if not (topics := self.existing_topics()):
            raise Outage(f"Kafka has no topic {' or '.join(self._subscription.topics)} that this user may read.")
        self.client.subscribe(list(topics), listener=self)
        self.client.topics()  # the first metadata after subscribing counts as a change, and would cost a rebalance

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._is_joining = self.is_reassigned = True

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._is_joining, self.is_reassigned = False, True

    def await_partitions(self) -> set[TopicPartition]:
        """Sees a join through in one call.

        Left to short polls, the client starts over whenever the reply comes between two of them. And if only a change
        of metadata began the join, it forgets it halfway, and stays without partitions.
        """
        if self._is_joining:
            log.info("kafka_joining")
            self.client._coordinator.request_rejoin()
            if not self.client._coordinator.ensure_active_group(REBALANCE_WITHIN_MS):
                raise Outage(f"Kafka has given the group {self._subscription.group} no partitions. Joining again.")
        self.is_reassigned = False
        partitions: set[TopicPartition] = self.client.assignment()
        log.info("kafka_joined", partitions=sorted(f"{each.topic} {each.partition}" for each in partitions))
        return partitions

    def existing_topics(self) -> set[str]:
        return {topic for topic in self._subscription.topics if self.client.partitions_for_topic(topic)}

    def refresh_metadata(self) -> None:
        self.client._net.run(self.client._manager.wait_for, self.client._cluster.request_update(), REPLY_WITHIN_MS)

    def topic_id(self, topic: str) -> str:
        """Returns the broker's id for the topic: empty if the topic is gone, or the broker is older than Kafka 2.8."""
        return str(self.client._cluster.topic_id(topic) or "")

    def has_leader(self, partition: TopicPartition) -> bool:
        return self.client._cluster.leader_for_partition(partition) not in (None, -1)

    def fetched_up_to(self, partition: TopicPartition) -> int | None:
        """Returns the offset past the markers and aborted messages that follow the last message polled.

        It asks no broker.
        """
        state = self.client._subscription.assignment.get(partition)
        return position.offset if state and (position := state.position) else None

    def leave(self) -> None:
        with suppress(KafkaError):
            self.client.close(autocommit=False, timeout_ms=REPLY_WITHIN_MS)
