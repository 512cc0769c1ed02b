"""What the Kafka channel makes of values, keys and tombstones. No broker is needed for that."""

import json
from itertools import count

import pytest

from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.streams import StreamMessage
from ingestion.channels import kafka
from tests.support.letters import current, letters, replay
from tests.support.trades import trade

pytestmark = pytest.mark.only_on("sqlite")

PREFIX = b"\0\0\0\1\x7b"


@pytest.fixture
def send(db):
    offsets = count()

    def send(value, key=None):
        [subscription] = kafka.subscriptions()
        subscription.handle([StreamMessage(subscription.topics[0], 0, next(offsets), 0, key, value)])

    return send


def value(record_id, **changes):
    return json.dumps(trade(sourceRecordId=record_id, **changes)).encode()


@pytest.mark.parametrize(
    "key", [b"T-1", b'"T-1"', PREFIX + b'"T-1"', b'{"sourceRecordId": "T-1"}', PREFIX + b'{"sourceRecordId": "T-1"}']
)
def test_a_tombstone_of_a_live_trade_waits_for_a_person_whose_replay_cancels(api, send, key):
    send(value("T-1"))
    send(None, key)
    [letter] = letters(api)
    assert (letter["code"], letter["sourceRecordId"], set(current(api))) == ("change_held", "T-1", {"T-1"})

    assert replay(api).status == 200
    send(None, key)
    assert (current(api), letters(api, state="open")) == ({}, [])


def test_a_tombstone_of_no_live_trade_changes_nothing(api, send):
    send(None, b"T-1")
    send(None)
    send(value("T-1"))
    assert (set(current(api)), letters(api)) == ({"T-1"}, [])


@pytest.mark.parametrize(("setting", "left", "codes"), [("skip", {"{1}"}, []), ("cancel", set(), ["required"])])
def test_a_tombstone_is_treated_as_configured(api, send, configure, setting, left, codes):
    configure(f'sources.port.kafka = {{ topic = "trades", tombstone = "{setting}" }}')
    send(value("{1}"))
    send(None, b"{1}")
    send(None)
    assert (set(current(api)), [letter["details"][0]["code"] for letter in letters(api)]) == (left, codes)


def test_json_behind_schema_registry_s_prefix_is_read_and_kept_as_it_came(api, send):
    send(PREFIX + value("1"), key=PREFIX + b"\x021")
    send(value("1"))
    send(bad := PREFIX + value("2", vesselImo="1234568"))
    assert [event["sourceRecordId"] for event in api.all("/events")] == ["1"]
    assert bytes(DeadLetter.objects.get().raw) == bad
    assert replay(api, patch={"vesselImo": "9074729"}).status == 200
    assert set(current(api)) == {"1", "2"}


@pytest.mark.parametrize("is_key", [False, True])
@pytest.mark.parametrize("body", [b"\x06T-1", b"\0\n\x03T-1", b"2", b"", b'"seventeen letters'])
def test_avro_and_protobuf_are_refused_by_name(api, send, body, is_key):
    send(value("2"))
    send(None, PREFIX + body) if is_key else send(PREFIX + body)
    [letter] = letters(api)
    assert "Avro and Protobuf cannot be read" in letter["details"][0]["message"]
    assert (bytes(DeadLetter.objects.get().raw), set(current(api))) == (PREFIX + body, {"2"})
