"""How far each group has read each Kafka partition, and where it goes on.

The broker's committed offsets are not enough: they expire, go with their topic, and run ahead of a restored database.
"""

from collections.abc import Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from bunkerflow.database import sql
from bunkerflow.messaging.models import StreamGap, StreamPosition
from bunkerflow.messaging.streams import StreamMessage, gaps
from bunkerflow.runtime.loop import Outage


class Log(NamedTuple):
    """A partition as the broker has it."""

    start: int
    end: int
    committed: int | None


class Move(NamedTuple):
    """A position's step forward.

    Everything before `next_offset` has been handled. `last` is missing if only markers were passed.
    """

    position: StreamPosition
    next_offset: int
    last: StreamMessage | None

    @property
    def changes(self) -> dict[str, int]:
        last = {"last_offset": self.last.offset, "last_timestamp": self.last.timestamp} if self.last else {}
        return {"next_offset": self.next_offset, **last}


class Overtaken(Outage):
    """Another consumer has moved the position since it was read. Read it, and the log, again."""


@transaction.atomic
def of_topic(group: str, topic: str, topic_id: str, partitions: Iterable[int]) -> dict[int, StreamPosition]:
    """Returns a group's positions, by partition. Records a gap if the topic is not the one that was read before."""
    sql.lock("stream positions", [f"{group} {topic}"])
    rows = StreamPosition.objects.filter(group=group, topic=topic)
    known = dict(rows.values_list("partition", "topic_id"))
    # A group begins wherever it finds a topic, but is owed all of a partition that appears later.
    next_offset = 0 if known else None
    if topic_id and set(known.values()) - {topic_id, ""}:
        gaps.record(StreamGap(cause=StreamGap.Cause.RECREATED, group=group, topic=topic))
        rows.delete()
        known = {}
    StreamPosition.objects.bulk_create(
        StreamPosition(group=group, topic=topic, partition=number, topic_id=topic_id, next_offset=next_offset)
        for number in set(partitions) - set(known)
    )
    if topic_id:
        rows.filter(topic_id="").update(topic_id=topic_id)
    return {row.partition: row for row in rows}


@transaction.atomic
def resume(position: StreamPosition, log: Log) -> int:
    """Returns the offset to read next. Records a gap if that cannot be where the group stopped.

    `log` must have been asked for after `position` was read. A committed offset counts only where the database has
    none, or to go back: that is how an operator has messages read again.
    """
    if not (row := _unmoved(position)).select_for_update().exists():
        raise Overtaken
    expected = next(offset for offset in (position.next_offset, log.committed, log.start) if offset is not None)
    if expected > log.end:
        position.next_offset = expected
        start_over(position, log.start)
        return log.start
    if expected < log.start:
        _record(position, StreamGap.Cause.DELETED, expected, log.start)
    position.next_offset = max(expected, log.start)
    row.update(next_offset=position.next_offset)
    return max(log.start, expected if log.committed is None else min(expected, log.committed))


def contradicts(position: StreamPosition, message: StreamMessage) -> bool:
    """Whether the message lies where another one was handled, so that the log must have been replaced."""
    return message.offset == position.last_offset and message.timestamp != position.last_timestamp


@transaction.atomic
def start_over(position: StreamPosition, start: int) -> None:
    """Records that the log was cut back. All of it is read again, since new messages have taken old offsets."""
    if not _unmoved(position).delete()[0]:
        raise Overtaken
    _record(position, StreamGap.Cause.TRUNCATED, position.next_offset, start)
    # As a new row, so that a consumer that still reads the old log cannot advance it.
    position.pk, position.next_offset, position.last_offset, position.last_timestamp = None, start, None, None
    position.save(force_insert=True)


def advance(moves: Iterable[Move]) -> None:
    """Stores how far the partitions have been handled. A position never moves back."""
    due = [move for move in moves if move.next_offset > (move.position.next_offset or 0)]
    if not due:
        return
    with transaction.atomic():
        for move in sorted(due, key=lambda move: move.position.pk):
            StreamPosition.objects.filter(pk=move.position.pk, next_offset__lt=move.next_offset).update(**move.changes)
    for move in due:
        for name, value in move.changes.items():
            setattr(move.position, name, value)


def _unmoved(position: StreamPosition) -> QuerySet[StreamPosition]:
    return StreamPosition.objects.filter(pk=position.pk, next_offset=position.next_offset)


def _record(position: StreamPosition, cause: StreamGap.Cause, expected: int | None, resumed: int) -> None:
    place = {"group": position.group, "topic": position.topic, "partition": position.partition}
    gaps.record(StreamGap(cause=cause, expected_offset=expected, resumed_offset=resumed, **place))
