"""The partitions that a member was given, each read from where the database says that its group stopped."""

from collections import defaultdict
from dataclasses import dataclass

import structlog
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from bunkerflow.database.outages import describe
from bunkerflow.messaging.models import StreamPosition
from bunkerflow.messaging.streams import StreamMessage, positions
from bunkerflow.messaging.transports.kafka.member import REPLY_WITHIN_MS, Member

log = structlog.get_logger(__name__)

Batch = dict[TopicPartition, list[StreamMessage]]


@dataclass
class _Reading:
    position: StreamPosition
    next_offset: int
    """All before it has been handled. It is behind `position` while messages are read again."""
    committed: int | None


class Partitions:
    """The partitions of one assignment, and how far each has been read.

    A partition is paused until it is placed, so that one whose broker is away delays no other.
    """

    def __init__(self, member: Member, group: str) -> None:
        self._member, self._client, self._group = member, member.client, group
        self._readings: dict[TopicPartition, _Reading] = {}
        self._unplaced: set[TopicPartition] = set()
        self.astray = member.await_partitions()
        """Those that the client has no usable position for. `place` finds them one."""

    @property
    def next_offsets(self) -> dict[TopicPartition, int]:
        return {partition: reading.next_offset for partition, reading in self._readings.items()}

    def place_again(self, *partitions: TopicPartition) -> None:
        for partition in partitions:
            self._client.pause(partition)
            self._client.seek(partition, 0)  # a poll wants a position even of a partition that is paused
            self._readings.pop(partition, None)
            self._unplaced.add(partition)

    def place(self) -> None:
        self.place_again(*self.astray)
        self.astray.clear()
        by_topic = defaultdict(list)
        for partition in sorted(self._unplaced):
            by_topic[partition.topic].append(partition)
        for topic, partitions in by_topic.items():
            try:
                self._place(topic, partitions)
            except positions.Overtaken:
                continue
            except KafkaTimeoutError as error:
                log.error("kafka_unreachable", topic=topic, error=describe(error))

    def of_replaced_topics(self) -> list[TopicPartition]:
        """Returns the partitions whose topic was made anew, as far as the client's metadata shows."""
        return [
            partition
            for partition, reading in self._readings.items()
            if self._member.topic_id(partition.topic) not in ("", reading.position.topic_id)
        ]

    def news(self, batch: Batch) -> Batch:
        """Drops the messages that were fetched only to check the log, or that come from a replaced one."""
        news = {}
        for partition, messages in batch.items():
            if not (reading := self._readings.get(partition)):
                continue
            if any(positions.contradicts(reading.position, message) for message in messages):
                self.place_again(partition)
                start = self._client.beginning_offsets([partition], timeout_ms=REPLY_WITHIN_MS)[partition]
                positions.start_over(reading.position, start)
            elif unhandled := [message for message in messages if message.offset >= reading.next_offset]:
                news[partition] = unhandled
        return news

    def rewind(self, batch: Batch) -> None:
        for partition, messages in batch.items():
            self._client.seek(partition, messages[0].offset)

    def advance(self, handled: Batch) -> None:
        """Moves the stored positions forward. Call it once all that was polled has been handled."""
        fetched = {partition: self._member.fetched_up_to(partition) or 0 for partition in self._readings}
        if self._member.is_reassigned:
            fetched = {partition: messages[-1].offset + 1 for partition, messages in handled.items()}
        last = {partition: messages[-1] for partition, messages in handled.items()}
        moved = {each: offset for each, offset in fetched.items() if offset > self._readings[each].next_offset}
        positions.advance(positions.Move(self._readings[each].position, moved[each], last.get(each)) for each in moved)
        for partition, offset in moved.items():
            self._readings[partition].next_offset = offset

    def commit(self) -> None:
        """Commits the offsets to the broker. A commit that fails is made at the next call."""
        due = {key: each for key, each in self._readings.items() if each.next_offset != (each.committed or 0)}
        if not due or self._member.is_reassigned:
            return
        offsets = {partition: OffsetAndMetadata(reading.next_offset, "", -1) for partition, reading in due.items()}
        try:
            self._client.commit(offsets, timeout_ms=REPLY_WITHIN_MS)
        except KafkaError as error:
            log.warning("kafka_commit_failed", error=describe(error))
            return
        for reading in due.values():
            reading.committed = reading.next_offset

    def _place(self, topic: str, partitions: list[TopicPartition]) -> None:
        self._member.refresh_metadata()
        existing = self._client.partitions_for_topic(topic)
        stored = positions.of_topic(self._group, topic, self._member.topic_id(topic), existing)
        for partition in partitions:
            if partition.partition in existing and self._member.has_leader(partition):
                self._resume(partition, stored[partition.partition])

    def _resume(self, partition: TopicPartition, position: StreamPosition) -> None:
        found = positions.Log(
            self._client.beginning_offsets([partition], timeout_ms=REPLY_WITHIN_MS)[partition],
            self._client.end_offsets([partition], timeout_ms=REPLY_WITHIN_MS)[partition],
            self._client.committed(partition, timeout_ms=REPLY_WITHIN_MS),
        )
        offset = positions.resume(position, found)
        # The last message that was handled is fetched again, to see that the log is still the one that held it.
        last = position.last_offset
        self._client.seek(partition, last if last is not None and found.start <= last < offset else offset)
        self._client.resume(partition)
        self._readings[partition] = _Reading(position, offset, found.committed)
        self._unplaced.remove(partition)
