import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import OperationalError, connection
from kafka.errors import UnsupportedCodecError
from kafka.record.default_records import DefaultRecordBatch

from bunkerflow.messaging.models import DeadLetter, StreamGap
from bunkerflow.messaging.streams import lag
from bunkerflow.messaging.transports.kafka import clients, consumer, member
from bunkerflow.runtime import counters
from bunkerflow.runtime.loop import Outage
from tests.bunkerflow.messaging.support import step_until
from tests.stand_ins.kafka import Api
from tests.support.kafka.client import unique
from tests.support.kafka.consumers import message, once
from tests.support.letters import current, letters
from tests.support.programs import eventually

pytest_plugins = ["tests.support.kafka.consumers"]


@once
def test_what_was_there_before_the_group_is_read_in_any_compression(kafka, topic, group, join, api):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        values = [message(f"{codec}-{number}") for number in range(20)]
        kafka.produce(topic, *values, partition=0, **{"compression.type": codec, "linger.ms": 50})

    step_until(lambda: len(current(api)) == 100, join(topic))

    assert set(current(api)) == {f"{codec}-{number}" for codec in codecs for number in range(20)}
    assert {(event["sourceSystem"], event["channel"]) for event in api.all("/events")} == {("port", "Stream")}
    assert kafka.committed(group, topic) == [100, 0]


def test_a_backlog_lands_to_its_last_batch_with_no_relay(kafka, topic, join, api, monkeypatch):
    monkeypatch.setattr(consumer, "BATCH_SIZE", 2)
    monkeypatch.setattr(consumer, "_BACKLOG_MESSAGES", 2)
    kafka.produce(topic, *(message(f"T-{number}") for number in range(10)), partition=0)

    step_until(lambda: len(current(api)) == 10, join(topic))

    assert len(api.all("/events")) == 10


@once
def test_poison_is_kept_once_with_its_bytes_and_place_and_the_consumer_moves_on(kafka, topic, group, join, api):
    poison = [
        b"\xff\xfe not UTF-8",
        message("bytes").replace(b"Skagen", b"Sk\xe6gen"),
        message("nul", counterparty="a\0b"),
        b'{"a": "\0"}',
        message("nan", quantityMt=float("nan")),
        message("repeated").replace(b"{", b'{"port": "NLRTM", ', 1),
        b"[" * 50_000,
        b"",
        b"[1]",
        message("large", note="x" * 300_000),
    ]
    kafka.produce(topic, *poison, poison[0], message("good"), partition=1)

    step_until(lambda: "good" in current(api), join(topic))

    stored = list(DeadLetter.objects.order_by("id"))
    assert [bytes(letter.raw) for letter in stored] == poison
    assert [letter.times_seen for letter in stored] == [2] + [1] * 9
    assert stored[1].origin == f"topic {topic}, partition 1, offset 1"
    assert len(letters(api)) == len(poison)
    assert kafka.committed(group, topic) == [0, 12]


@once
def test_an_amendment_in_another_partition_follows_what_it_amends(kafka, topic, join, api):
    for record_id, partitions in {"up": (0, 1), "down": (1, 0)}.items():
        for quantity, partition in enumerate(partitions, start=1):
            kafka.produce(topic, message(record_id, quantityMt=100 * quantity), partition=partition)

    step_until(lambda: len(api.all("/events")) == 4, join(topic))
    assert current(api) == {"up": 200, "down": 200}


@once
def test_after_a_database_failure_every_partition_is_read_again_by_the_same_member(kafka, topic, group, join):
    for partition in (0, 1):
        kafka.produce(topic, b"a", b"b", partition=partition)
    failed, handled = [], []

    def handle(messages):
        places = [(each.partition, each.offset) for each in messages]
        if len(set(failed)) < 4:
            failed.extend(places)
            raise OperationalError
        handled.extend(places)

    def step_fails():
        try:
            reader.step()
        except OperationalError:
            return len(set(failed)) == 4

    reader = join(topic, handle)
    eventually(step_fails)
    joined = reader._member
    assert kafka.committed(group, topic) == [0, 0]

    step_until(lambda: len(handled) >= 4, reader)
    assert sorted(handled) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert reader._member is joined
    assert kafka.committed(group, topic) == [2, 2]


@once
def test_a_commit_that_fails_is_made_later_without_a_new_message(kafka, topic, group, join, caplog):
    kafka.produce(topic, b"a", partition=0)
    kafka.faults.cut(Api.OFFSET_COMMIT)
    handled = []
    reader = join(topic, handled.extend)

    step_until(lambda: "kafka_commit_failed" in caplog.text, reader)
    assert kafka.committed(group, topic) == [0, 0]
    kafka.faults.up()
    step_until(lambda: kafka.committed(group, topic) == [1, 0], reader)
    assert len(handled) == 1


@once
def test_a_join_that_metadata_began_is_not_lost_between_two_polls(kafka, topic, join, monkeypatch):
    monkeypatch.setattr(consumer, "_POLL_MS", 1)
    handled = []
    reader = join(topic, handled.extend)
    step_until(lambda: reader._partitions, reader)
    reader._member.client._coordinator._assignment_snapshot = {}  # as if the topic had gained its partitions just now
    step_until(lambda: reader._member.is_reassigned, reader)
    kafka.produce(topic, b"a")

    reader.step()

    assert len(reader._member.client.assignment()) == 2
    step_until(lambda: handled, reader)


@once
def test_members_that_come_and_go_share_the_partitions_and_skip_nothing(kafka, topic, group, join):
    handled, stopping = {"first": [], "second": []}, threading.Event()
    first, second = (join(topic, own.extend) for own in handled.values())
    sent = []

    def send():
        for partition in (0, 1):
            sent.append(b"%d" % len(sent))
            kafka.produce(topic, sent[-1], partition=partition)

    def is_read():
        return {each.value for own in handled.values() for each in own} == set(sent)

    def run_second():
        with closing(connection), closing(second):
            step_until(stopping.is_set, second)

    send()
    step_until(is_read, first)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_second)
        try:
            step_until(lambda: send() or handled["second"], first)
        finally:
            stopping.set()
        running.result()
    send()
    step_until(is_read, first)

    assert len({each.partition for each in handled["second"]}) == 1
    step_until(lambda: kafka.committed(group, topic) == kafka.ends(topic), first)
    assert not StreamGap.objects.exists()


@once
def test_a_fetch_that_cannot_be_unpacked_does_not_hang_the_next_poll(kafka, topic, join, monkeypatch):
    kafka.produce(topic, b"a" * 1000, partition=0, **{"compression.type": "lz4"})
    handled = []
    reader = join(topic, handled.extend)

    def lacks_codec(*_):
        raise UnsupportedCodecError("lz4")

    with monkeypatch.context() as patch:
        patch.setattr(DefaultRecordBatch, "_assert_has_codec", lacks_codec)
        with pytest.raises(Outage, match="lz4"):
            eventually(reader.step)

    step_until(lambda: handled, reader)
    assert [each.value for each in handled] == [b"a" * 1000]


@once
def test_a_member_that_is_never_given_partitions_joins_again(kafka, topic, join, monkeypatch):
    kafka.produce(topic, b"a")
    handled = []
    reader = join(topic, handled.extend)

    with monkeypatch.context() as patch:
        kafka.faults.cut(Api.JOIN_GROUP)
        patch.setattr(member, "REBALANCE_WITHIN_MS", 200)
        with pytest.raises(Outage, match="no partitions"):
            eventually(reader.step)

    assert reader._member is None
    kafka.faults.up()
    step_until(lambda: handled, reader)


@once
def test_a_broker_that_is_away_at_the_start_is_named_and_leaks_no_thread(kafka, topic, join, monkeypatch):
    kafka.produce(topic, b"a")
    handled = []
    reader, threads = join(topic, handled.extend), set(threading.enumerate())

    with monkeypatch.context() as patch:
        patch.setattr(clients, "CONNECT_WITHIN_MS", 200)
        for fault in (kafka.faults.down, kafka.faults.reset):
            fault()
            with pytest.raises(Outage, match=f"Kafka at {kafka.bootstrap}"):
                reader.step()
    eventually(lambda: set(threading.enumerate()) <= threads)

    kafka.faults.up()
    step_until(lambda: handled, reader)


@once
@pytest.mark.parametrize("fault", ["down", "reset"])
def test_a_broker_that_goes_away_is_reported_and_reading_resumes(kafka, topic, join, caplog, fault):
    kafka.produce(topic, b"before")
    handled = []
    reader = join(topic, handled.extend)
    step_until(lambda: handled, reader)

    def is_reported():
        try:
            reader.step()
        except Outage:
            return True
        return "kafka_unreachable" in caplog.text

    getattr(kafka.faults, fault)()
    eventually(is_reported)
    kafka.faults.up()
    kafka.produce(topic, b"after")

    step_until(lambda: len(handled) > 1, reader)
    assert [each.value for each in handled] == [b"before", b"after"]


@once
def test_a_missing_topic_is_named_and_holds_up_no_other(kafka, group, join, api, configure, caplog):
    early, late = unique("early"), unique("late")
    configure(f"""
        sources.a.kafka = {{ topic = "{early}", group = "{group}" }}
        sources.b.kafka = {{ topic = "{late}", group = "{group}" }}
    """)
    reader = join()
    with pytest.raises(Outage, match=f"no topic {early} or {late}"):
        reader.step()

    kafka.create_topic(early)
    kafka.produce(early, message("1"))
    step_until(lambda: current(api) and "kafka_topic_missing" in caplog.text, reader)

    kafka.create_topic(late)
    kafka.produce(late, message("2"))
    step_until(lambda: len(current(api)) == 2, reader)
    assert {(each["sourceSystem"], each["sourceRecordId"]) for each in api.all("/events")} == {("a", "1"), ("b", "2")}


@once
def test_a_partition_that_a_stranger_in_the_group_holds_counts_as_unread(kafka, topic, group, join):
    def holds(partitions):
        stranger.poll(0.05)
        return len(stranger.assignment()) == partitions

    reader = join(topic)
    with closing(kafka.consumer(group, **{"heartbeat.interval.ms": 100})) as stranger, ThreadPoolExecutor() as pool:
        stranger.subscribe([topic])
        eventually(lambda: holds(2))
        joining = pool.submit(eventually, lambda: holds(1))
        step_until(lambda: joining.done() and counters.totals("kafka_lag"), reader)
        assert [each.measured_at for each in lag.current() if each.group == group] == [None]
    step_until(lambda: all(each.measured_at for each in lag.current() if each.group == group), reader)


@once
def test_the_lag_is_in_the_metrics_of_any_process(kafka, topic, group, join, api, monkeypatch):
    monkeypatch.setattr(consumer, "BATCH_SIZE", 2)
    kafka.produce(topic, *[message(str(number)) for number in range(5)], partition=0)
    behind = f'bunkerflow_kafka_lag{{group="{group}",topic="{topic}"}}'
    reader = join(topic)
    measured = behind.replace("lag", "lag_measured_timestamp_seconds")
    assert api.metric(measured) == 0

    step_until(lambda: current(api), reader)
    assert api.metric(behind) == 3
    assert api.metric(measured) > 0
    step_until(lambda: api.metric(behind) == 0, reader)
