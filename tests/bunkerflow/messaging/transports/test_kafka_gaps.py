"""Every way in which a broker drops or moves messages: either none is skipped, or the gap is recorded."""

import shutil
from contextlib import closing, suppress

import pytest

from bunkerflow.messaging.models import StreamGap, StreamPosition
from bunkerflow.messaging.streams import gaps
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka import producer
from bunkerflow.runtime.loop import Outage
from tests.bunkerflow.messaging.support import step_until
from tests.support.kafka.broker import Broker
from tests.support.kafka.client import Kafka, unique
from tests.support.kafka.consumers import message, once
from tests.support.letters import current
from tests.support.programs import eventually

pytest_plugins = ["tests.support.kafka.consumers"]


class Reader:
    """One topic, with one partition unless more are added, and what a group has handled of it."""

    def __init__(self, kafka, group, join, **settings):
        self.kafka, self.group, self.topic = kafka, group, kafka.create_topic(**settings)
        self.handled = []
        self.consumer = join(self.topic, lambda messages: self.handled.extend(int(each.value) for each in messages))

    def send(self, *numbers, **options):
        self.kafka.produce(self.topic, *[b"%d" % number for number in numbers], **options)

    def read(self, until):
        """What it handles until it has this value, and has committed the topic's end."""
        self.handled.clear()
        step_until(lambda: until in self.handled, self.consumer)
        self.catch_up()
        return self.handled

    def catch_up(self):
        ends = self.kafka.ends(self.topic)
        step_until(lambda: StreamPosition.objects.filter(next_offset__isnull=False).exists(), self.consumer)
        step_until(lambda: self.kafka.committed(self.group, self.topic) == ends, self.consumer)

    def stop_after(self, *numbers):
        self.send(*numbers)
        self.catch_up()
        self.consumer.close()


@pytest.fixture
def reader(kafka, group, join):
    return Reader(kafka, group, join)


def found():
    return list(StreamGap.objects.order_by("id").values_list("cause", "partition", "expected_offset", "resumed_offset"))


def test_retention_that_passes_the_group_fails_reconcile_until_it_is_acknowledged(kafka, join, api, command, caplog):
    topic = kafka.create_topic()
    consumer = join(topic)
    kafka.produce(topic, message(0), message(1))
    step_until(lambda: len(current(api)) == 2, consumer)
    consumer.close()
    kafka.produce(topic, *map(message, range(2, 7)))
    kafka.configure(topic, retention_ms=1)
    eventually(lambda: kafka.starts(topic) == [7])
    kafka.configure(topic, retention_ms=-1)
    step_until(found, consumer)
    consumer.close()
    kafka.produce(topic, message(7))
    step_until(lambda: "7" in current(api), consumer)

    assert set(current(api)) == {"0", "1", "7"}
    assert found() == [("deleted", 0, 2, 7)]
    assert "kafka_gap" in caplog.text
    assert api.metric("bunkerflow_kafka_gaps_unacknowledged") == 1
    assert command("write_lake", "--rebuild").status == 0
    failed = command("reconcile")
    assert failed.status == 1
    assert "Offsets 2 to 6" in " ".join(failed.output.split())

    assert command("gaps", "acknowledge", gaps.unacknowledged().get().pk).status == 0
    assert command("reconcile").status == 0
    assert api.metric("bunkerflow_kafka_gaps_unacknowledged") == 0


@once
def test_records_deleted_under_a_running_consumer_are_a_gap(kafka, reader):
    reader.send(0)
    reader.read(until=0)
    kafka.faults.down()
    reader.send(1, 2, 3)
    kafka.delete_records(reader.topic, before=3)
    kafka.faults.up()

    assert reader.read(until=3) == [3]
    assert found() == [("deleted", 0, 1, 3)]


@once
@pytest.mark.parametrize(("before", "handled", "expected"), [(2, [2, 3], []), (3, [3], [("deleted", 0, 2, 3)])])
def test_a_group_whose_offsets_expired_goes_on_where_it_was(kafka, reader, before, handled, expected):
    reader.stop_after(0, 1)
    kafka.forget_group(reader.group)
    reader.send(2, 3)
    kafka.delete_records(reader.topic, before)

    assert reader.read(until=3) == handled
    assert found() == expected


@once
def test_a_group_that_has_never_had_a_message_is_owed_the_first(kafka, reader):
    reader.stop_after()
    reader.send(0, 1)
    kafka.delete_records(reader.topic, before=1)

    assert reader.read(until=1) == [1]
    assert found() == [("deleted", 0, 0, 1)]


@once
@pytest.mark.parametrize(("committed", "expected"), [(None, []), (1, [("deleted", 0, 1, 2)])])
def test_a_group_that_is_new_to_the_database_is_owed_what_follows_its_commit(kafka, reader, committed, expected):
    reader.send(0, 1, 2)
    if committed:
        kafka.commit(reader.group, reader.topic, committed)
    kafka.delete_records(reader.topic, before=2)

    assert reader.read(until=2) == [2]
    assert found() == expected


@once
def test_a_partition_that_was_added_is_owed_from_its_start(kafka, reader):
    reader.stop_after(0)
    kafka.add_partition(reader.topic)
    reader.send(1, 2, partition=1)
    kafka.delete_records(reader.topic, before=1, partition=1)

    assert reader.read(until=2) == [2]
    assert found() == [("deleted", 1, 0, 1)]


@once
@pytest.mark.parametrize(("committed", "handled"), [(4, [2, 3]), (1, [1, 2, 3])])
def test_a_commit_ahead_of_the_database_skips_nothing_and_one_behind_it_reads_again(kafka, reader, committed, handled):
    reader.stop_after(0, 1)
    reader.send(2, 3)
    kafka.commit(reader.group, reader.topic, committed)

    assert reader.read(until=3) == handled
    assert found() == []


@pytest.mark.parametrize(
    ("is_running", "new"),
    [(False, [10, 11, 12]), pytest.param(True, [10, 11, 12], marks=once), pytest.param(True, [10], marks=once)],
)
def test_a_topic_that_is_made_again_is_a_gap_and_is_read_from_its_start(kafka, reader, is_running, new):
    reader.send(0, 1)
    reader.read(until=1)
    kafka.faults.down() if is_running else reader.consumer.close()
    kafka.create_topic(reader.topic)
    reader.send(*new)
    kafka.faults.up()

    assert reader.read(until=new[-1]) == new
    assert found() == [("recreated", None, None, None)]


@once
def test_without_topic_ids_a_new_log_is_known_by_its_messages(kafka, reader, settings):
    settings.KAFKA_API_VERSION = "2.6"
    reader.stop_after(0, 1)
    kafka.create_topic(reader.topic)
    reader.send(10, 11, 12)

    assert reader.read(until=12) == [10, 11, 12]
    assert found() == [("truncated", 0, 2, 0)]


@once
def test_compaction_is_no_gap(kafka, group, join):
    reader = Reader(kafka, group, join, cleanup_policy="compact", segment_ms=100, min_cleanable_dirty_ratio=0)
    reader.send(0, key=b"a")
    reader.stop_after()
    reader.send(1, 2, 3, key=b"a")

    def is_compacted():
        reader.send(9, key=b"b")  # the newest segment is never compacted
        return [record.value for record in kafka.read(reader.topic) if record.key == b"a"] == [b"3"]

    eventually(is_compacted)
    assert reader.read(until=9)[0] == 3
    assert found() == []


@once
def test_aborted_transactions_are_not_read_and_their_markers_are_no_gap(kafka, reader):
    sender = kafka.producer(**{"transactional.id": unique("sender")})
    sender.init_transactions(60)
    for value, end in [
        (b"0", sender.abort_transaction),
        (b"1", sender.commit_transaction),
        (b"2", sender.abort_transaction),
    ]:
        sender.begin_transaction()
        sender.produce(reader.topic, value)
        sender.flush(60)
        end(60)
    eventually(lambda: kafka.ends(reader.topic) == [6])

    assert reader.read(until=1) == [1]
    reader.consumer.close()
    kafka.delete_records(reader.topic, before=6)
    reader.send(3)
    assert reader.read(until=3) == [3]
    assert found() == []


@once
def test_a_broker_restarts_with_one_log_whole_and_two_cut_back(db, settings, join, group, configure, tmp_path):
    with Broker() as broker:
        kafka, handled = Kafka(broker.bootstrap), []
        settings.KAFKA_BOOTSTRAP_SERVERS = [broker.bootstrap]
        topic = kafka.create_topic(partitions=3)
        whole, shorter, regrown = range(3)
        consumer = join(topic, handled.extend)

        def send(value, partitions=range(3)):
            for partition in partitions:
                kafka.produce(topic, value, partition=partition)

        send(b"kept")
        for partition in (shorter, regrown):
            shutil.copytree(broker.store / f"{topic}-{partition}", tmp_path / str(partition))
        send(b"doomed")
        step_until(lambda: kafka.committed(group, topic) == [2, 2, 2], consumer)
        other = kafka.create_topic()
        with closing(producer.KafkaTransport(lambda body: (other, b""))) as transport:
            transport.send([Message(b"before")])

            broker.crash()
            for partition in (shorter, regrown):
                shutil.rmtree(broker.store / f"{topic}-{partition}")
                shutil.copytree(tmp_path / str(partition), broker.store / f"{topic}-{partition}")
            broker.start()
            assert kafka.ends(topic) == [2 if number == whole else 1 for number in range(3)]

            def sends():
                with suppress(Outage):
                    return transport.send([Message(b"after")]) == []

            eventually(sends)
        send(b"new", [whole, regrown, regrown])
        handled.clear()
        step_until(lambda: len(found()) == 2 and sum(each.value == b"new" for each in handled) >= 3, consumer)

        assert {(each.partition, each.offset) for each in handled if each.value == b"new"} == {(0, 2), (2, 1), (2, 2)}
        assert sorted(found()) == [("truncated", shorter, 2, 0), ("truncated", regrown, 2, 0)]
        assert [record.value for record in kafka.read(other)] == [b"before", b"after"]
        consumer.close()
