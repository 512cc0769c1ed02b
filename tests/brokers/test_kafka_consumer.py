import json
import threading

import pytest
from django.db import OperationalError
from kafka.errors import CoordinatorLoadInProgressError, RebalanceInProgressError, UnsupportedCodecError
from kafka.record.default_records import DefaultRecordBatch

from bunkerflow.messaging import streams
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.transports.kafka import clients, consumer
from ingestion.channels import kafka as channel
from tests.brokers.support import step_until
from tests.stand_ins.kafka import Api
from tests.support.letters import current, letters
from tests.support.programs import eventually
from tests.support.trades import trade

pytest_plugins = ["tests.support.brokers"]
once = pytest.mark.only_on("sqlite")

TOPIC, GROUP = "bunker.trades.raw", "bunkerflow-ingestion"
LAG = f'bunkerflow_kafka_lag{{group="{GROUP}",topic="{TOPIC}"}}'


def message(record_id, **changes):
    return json.dumps(trade(sourceRecordId=record_id, **changes)).encode()


@pytest.fixture(autouse=True)
def _impatience(monkeypatch):
    # The stand-in holds every later join for one session timeout. A real broker allows none under six seconds.
    monkeypatch.setattr(consumer, "SESSION_TIMEOUT_MS", 6000)
    monkeypatch.setattr(consumer, "MEASURE_EVERY_SECONDS", 0)


@pytest.fixture
def topic(kafka):
    kafka.create_topic(TOPIC, partitions=2)


@pytest.fixture
def join(kafka, db):
    """Makes a consumer of the configured feed, or one with the given handler."""
    made = []

    def make(handle=None):
        [subscription] = [streams.Subscription((TOPIC,), GROUP, handle)] if handle else channel.subscriptions()
        made.append(consumer.Consumer(subscription))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def quick_rejoin(kafka, monkeypatch):
    assert kafka.faults
    monkeypatch.setattr(consumer, "SESSION_TIMEOUT_MS", 2000)


@once
def test_what_was_there_before_the_group_is_read_in_any_compression(kafka, topic, join, api):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        values = [message(f"{codec}-{number}") for number in range(20)]
        kafka.produce(TOPIC, *values, partition=0, **{"compression.type": codec, "linger.ms": 50})

    step_until(lambda: len(current(api)) == 100, join())

    assert set(current(api)) == {f"{codec}-{number}" for codec in codecs for number in range(20)}
    assert {(event["sourceSystem"], event["channel"]) for event in api.all("/events")} == {("port-telemetry", "Stream")}
    assert kafka.committed(GROUP, TOPIC) == [100, 0]


def test_poison_is_kept_once_with_its_bytes_and_place_and_the_consumer_moves_on(kafka, topic, join, api):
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
    kafka.produce(TOPIC, *poison, poison[0], message("good"), partition=1)

    step_until(lambda: "good" in current(api), join())

    stored = list(DeadLetter.objects.order_by("id"))
    assert [bytes(letter.raw) for letter in stored] == poison
    assert [letter.times_seen for letter in stored] == [2] + [1] * 9
    assert stored[1].origin == f"topic {TOPIC}, partition 1, offset 1"
    assert len(letters(api)) == len(poison)
    assert kafka.committed(GROUP, TOPIC) == [0, 12]


@once
@pytest.mark.parametrize(("setting", "left", "codes"), [("skip", {"1", "2"}, []), ("cancel", {"2"}, ["required"])])
def test_a_tombstone_is_treated_as_configured(kafka, topic, join, api, configure, setting, left, codes):
    configure(f'sources.port.kafka = {{ topic = "{TOPIC}", tombstone = "{setting}" }}')
    kafka.produce(TOPIC, message("1"), None, key=b"1", partition=0)
    kafka.produce(TOPIC, None, message("2"), partition=0)

    step_until(lambda: "2" in current(api), join())

    assert set(current(api)) == left
    assert [letter["details"][0]["code"] for letter in letters(api)] == codes
    assert kafka.committed(GROUP, TOPIC) == [4, 0]


@once
def test_after_a_database_failure_every_partition_is_read_again_by_the_same_member(kafka, topic, join):
    for partition in (0, 1):
        kafka.produce(TOPIC, b"a", b"b", partition=partition)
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

    reader = join(handle)
    eventually(step_fails)
    member = reader._client
    assert kafka.committed(GROUP, TOPIC) == [0, 0]

    step_until(lambda: len(handled) >= 4, reader)
    assert sorted(handled) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert reader._client is member
    assert kafka.committed(GROUP, TOPIC) == [2, 2]


@once
def test_a_refused_commit_is_made_later_without_a_new_message(kafka, topic, join, quick_rejoin):
    kafka.produce(TOPIC, b"a", partition=0)
    kafka.faults.inject_error(Api.OFFSET_COMMIT, RebalanceInProgressError.errno)
    handled = []
    reader = join(handled.extend)

    step_until(lambda: handled, reader)
    assert kafka.committed(GROUP, TOPIC) == [0, 0]
    step_until(lambda: kafka.committed(GROUP, TOPIC) == [1, 0], reader)


@once
@pytest.mark.parametrize("cause", ["the group", "metadata"])
def test_a_join_is_not_lost_between_two_polls(kafka, topic, join, quick_rejoin, monkeypatch, cause):
    monkeypatch.setattr(consumer, "_POLL_MS", 1)
    handled = []
    reader = join(handled.extend)
    reader.step()
    if cause == "metadata":
        reader._client._coordinator._assignment_snapshot = {}  # as if the topic had gained its partitions just now
    else:
        kafka.faults.inject_error(Api.HEARTBEAT, RebalanceInProgressError.errno)
    step_until(lambda: reader._rebalance.is_under_way, reader)
    kafka.produce(TOPIC, b"a")

    reader.step()

    assert len(reader._client.assignment()) == 2
    step_until(lambda: handled, reader)


@once
def test_a_fetch_that_cannot_be_unpacked_does_not_hang_the_next_poll(kafka, topic, join, quick_rejoin, monkeypatch):
    kafka.produce(TOPIC, b"a" * 1000, partition=0, **{"compression.type": "lz4"})
    handled = []
    reader = join(handled.extend)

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
    kafka.produce(TOPIC, b"a")
    handled = []
    reader = join(handled.extend)

    with monkeypatch.context() as patch:
        kafka.faults.inject_error(Api.JOIN_GROUP, CoordinatorLoadInProgressError.errno, times=8)
        patch.setattr(consumer, "REBALANCE_WITHIN_MS", 200)
        with pytest.raises(Outage, match="no partitions"):
            eventually(reader.step)

    assert reader._client is None
    step_until(lambda: handled, reader)


@once
def test_a_broker_that_is_away_at_the_start_is_named_and_leaks_no_thread(kafka, topic, join, monkeypatch):
    kafka.produce(TOPIC, b"a")
    handled = []
    reader, threads = join(handled.extend), set(threading.enumerate())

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
def test_a_broker_that_goes_away_is_reported_and_reading_resumes(kafka, topic, join, quick_rejoin, caplog, fault):
    kafka.produce(TOPIC, b"before")
    handled = []
    reader = join(handled.extend)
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
    kafka.produce(TOPIC, b"after")

    step_until(lambda: len(handled) > 1, reader)
    assert [each.value for each in handled] == [b"before", b"after"]


@once
def test_a_missing_topic_is_named_and_holds_up_no_other(kafka, join, api, configure, quick_rejoin, caplog):
    configure('sources.a.kafka.topic = "early"\nsources.b.kafka.topic = "late"')
    reader = join()
    with pytest.raises(Outage, match="no topic early or late"):
        reader.step()

    kafka.create_topic("early")
    kafka.produce("early", message("1"))
    step_until(lambda: current(api) and "kafka_topic_missing" in caplog.text, reader)

    kafka.create_topic("late")
    kafka.produce("late", message("2"))
    step_until(lambda: len(current(api)) == 2, reader)
    assert {(each["sourceSystem"], each["sourceRecordId"]) for each in api.all("/events")} == {("a", "1"), ("b", "2")}


def test_the_lag_is_in_the_metrics_of_any_process(kafka, topic, join, api, monkeypatch):
    monkeypatch.setattr(consumer, "BATCH_SIZE", 2)
    kafka.produce(TOPIC, *[message(str(number)) for number in range(5)], partition=0)
    measured = LAG.replace("lag", "lag_measured_timestamp_seconds")
    assert api.metric(measured) == 0
    reader = join()

    step_until(lambda: current(api), reader)
    assert api.metric(LAG) == 3
    assert api.metric(measured) > 0
    step_until(lambda: api.metric(LAG) == 0, reader)
