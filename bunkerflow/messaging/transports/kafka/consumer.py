"""Reads a subscription. A position moves, in the database and then on the broker, only after its messages' outcomes."""

import heapq
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter

import structlog
from kafka.errors import KafkaError, LogTruncationError, NoOffsetForPartitionError, OffsetOutOfRangeError

from bunkerflow.database import threads
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import deferring
from bunkerflow.messaging.streams import StreamMessage, Subscription, lag
from bunkerflow.messaging.transports.kafka import clients
from bunkerflow.messaging.transports.kafka.member import REPLY_WITHIN_MS, Member
from bunkerflow.messaging.transports.kafka.partitions import Batch, Partitions
from bunkerflow.runtime.roles import Worker

log = structlog.get_logger(__name__)

BATCH_SIZE = 10_000
MEASURE_EVERY_SECONDS = 3.0
_BACKLOG_MESSAGES = 1000
_POLL_MS = 1000
_TOP_UP_MS = 20
_GATHER_SECONDS = 0.3


def worker(subscription: Subscription) -> Worker:
    consumer = Consumer(subscription)
    return Worker(f"kafka {subscription.group}", consumer.step, 0, consumer.close)  # the poll does the idling


class Consumer:
    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription
        self._member: Member | None = None
        self._partitions: Partitions | None = None
        self._measure_at = 0.0
        self._backlog: ExitStack | None = None

    def step(self) -> bool:
        with self._starting_over_on_error():
            member, partitions = self._joined()
        with self._starting_over_on_error(unless=DATABASE_AWAY):
            partitions.place()
        with self._starting_over_on_error():
            polled = self._gather(member, partitions)
            if member.is_reassigned:
                return False  # what was polled comes again, to whoever has its partition now
            if is_due := time.monotonic() >= self._measure_at:
                self._look_for_replaced_topics(member, partitions)
            batch = partitions.news(polled)
        self._handle(partitions, batch)
        partitions.commit()
        if is_due:
            self._measure(member, partitions)
        return bool(batch)

    def close(self) -> None:
        member, self._member, self._partitions = self._member, None, None
        if member:
            member.leave()
        self._note_backlog(False)

    def _note_backlog(self, has_one: bool) -> None:
        """While there is one, the next poll does not wait for a batch's loopback delivery."""
        if has_one and not self._backlog:
            self._backlog = ExitStack()
            side = self._backlog.enter_context(threads.helper("side"))
            self._backlog.enter_context(deferring.deliveries(side))
        elif self._backlog and not has_one:
            ended, self._backlog = self._backlog, None
            ended.close()

    @contextmanager
    def _starting_over_on_error(self, unless: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Closes the client if the block fails.

        After an error while unpacking a fetch, kafka-python's next poll would never return.
        """
        try:
            with clients.outage_on_error():
                yield
        except unless:
            raise
        except Exception:
            self.close()
            raise

    def _joined(self) -> tuple[Member, Partitions]:
        if not self._member:
            self._member = Member(self._subscription)
            self._member.subscribe()
        if not self._partitions or self._member.is_reassigned:
            self._partitions = Partitions(self._member, self._subscription.group)
        return self._member, self._partitions

    def _gather(self, member: Member, partitions: Partitions) -> Batch:
        """Polls several times for one batch.

        A poll gives one fetch, which may be small however long the backlog is, and a transaction is dear.
        """
        batch = _poll(member, partitions, _POLL_MS, BATCH_SIZE)
        deadline = time.monotonic() + _GATHER_SECONDS
        while batch and time.monotonic() < deadline and not member.is_reassigned:
            room = BATCH_SIZE - sum(map(len, batch.values()))
            if not room or not (more := _poll(member, partitions, _TOP_UP_MS, room)):
                break
            for partition, messages in more.items():
                batch.setdefault(partition, []).extend(messages)
        return batch

    def _look_for_replaced_topics(self, member: Member, partitions: Partitions) -> None:
        """Places again the partitions of a topic that was made anew.

        The client fetches by a topic's name, and would go on in a new one at the old one's offset.
        """
        with suppress(KafkaError):  # `_measure` reports it
            member.refresh_metadata()
        partitions.place_again(*partitions.of_replaced_topics())

    def _handle(self, partitions: Partitions, batch: Batch) -> None:
        try:
            self._note_backlog(sum(map(len, batch.values())) >= _BACKLOG_MESSAGES)
            if batch:
                # By time across partitions, so that an amendment sent without a key follows what it amends.
                self._subscription.handle(list(heapq.merge(*batch.values(), key=attrgetter("timestamp"))))
            partitions.advance(batch)
        except Exception:
            # Withholding the commit is not enough: the client's position has moved on, in every partition.
            with self._starting_over_on_error():
                partitions.rewind(batch)
            raise

    def _measure(self, member: Member, partitions: Partitions) -> None:
        """Measures and stores the lag.

        It is also the only way to notice a broker or a topic that is away: a poll then just returns nothing.
        """
        reached = partitions.next_offsets
        try:
            topics = member.existing_topics()
            present = [partition for partition in reached if partition.topic in topics]
            ends = member.client.end_offsets(present, timeout_ms=REPLY_WITHIN_MS)
        except KafkaError as error:
            # Not raised: backing off would also hold up the partitions whose brokers do answer.
            log.error("kafka_unreachable", error=describe(error))
            return
        finally:
            self._measure_at = time.monotonic() + MEASURE_EVERY_SECONDS
        if missing := sorted(set(self._subscription.topics) - topics):
            log.error("kafka_topic_missing", topics=missing)
        if topics - member.client.subscription():
            self.close()
        with suppress(*DATABASE_AWAY):
            lag.store(self._subscription.group, {each: max(0, end - reached[each]) for each, end in ends.items()})


def _poll(member: Member, partitions: Partitions, within_ms: int, most: int) -> Batch:
    try:
        polled = member.client.poll(within_ms, max_records=most)
    except OffsetOutOfRangeError as error:
        partitions.astray.update(error.args[0])
    except LogTruncationError as error:
        partitions.astray.update(error.divergent_offsets)
    except NoOffsetForPartitionError:
        member.is_reassigned = True  # a whole rebalance took place within the poll
    else:
        return {
            partition: [
                StreamMessage(
                    each.topic, each.partition, each.offset, each.timestamp, each.key, each.value, each.headers
                )
                for each in records
            ]
            for partition, records in polled.items()
        }
    return {}
