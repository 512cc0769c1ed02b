from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel, Event, content_digest, decode_event, event_id
from bunkerflow.contract.fields import Payload

TRADED = datetime(2026, 8, 1, 8, 30, tzinfo=UTC)
AMOUNTS = Decimal("850.500"), Decimal("612.2500")
PAYLOAD = Payload(
    "D-500001", "9074729", "DKFRC", "VLSFO", *AMOUNTS, "Skagen Marine Fuels", TRADED, Decimal("520718.62")
)


def test_the_event_on_the_wire():
    event = Event.of("erp", "ERP-0-1", 1, PAYLOAD, Channel.BATCH, TRADED.replace(second=4, microsecond=120000))
    assert event.encode() == (
        b'{"eventId":"c81e5e5e-6d1b-ea4b-8d1d-fbaadf0f663b","eventType":"bunker.trade.recorded","schemaVersion":1,'
        b'"sourceSystem":"erp","sourceRecordId":"ERP-0-1","revision":1,"channel":"Batch",'
        b'"occurredAtUtc":"2026-08-01T08:30:00+00:00","ingestedAtUtc":"2026-08-01T08:30:04.120000+00:00",'
        b'"payload":{"tradeReference":"D-500001","vesselImo":"9074729","port":"DKFRC","product":"VLSFO",'
        b'"quantityMt":850.5,"priceUsdPerMt":612.25,"counterparty":"Skagen Marine Fuels",'
        b'"tradedAtUtc":"2026-08-01T08:30:00+00:00","totalUsd":520718.62},"deduplicationKey":"erp:ERP-0-1"}'
    )
    decoded = decode_event(event.encode())
    assert decoded == event
    assert content_digest(decoded.payload) == content_digest(PAYLOAD)


@given(st.text(), st.integers(1, 99))
def test_the_event_id_is_the_documented_uuid(record_id, revision):
    key = f"erp:{record_id}" + (f"\n{revision}" if revision > 1 else "")
    assert event_id("erp", record_id, revision) == str(UUID(bytes_le=sha256(key.encode()).digest()[:16]))


def test_json_survives_a_round_trip_digit_for_digit():
    text = b'{"a":[1.50,1e999,-0,%s],"b":"\\ud800","c":"\xc3\x86","d":null}' % (b"9" * 5000)
    assert jsontext.dumps(jsontext.loads(text)) == text


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (b'{"a":1,"a":1}', "repeated_name"),
        (b'[{"b":{"a":1,"\\u0061":2}}]', "repeated_name"),
        (b"[" * 33 + b"]" * 33, "nesting_too_deep"),
        (b"[" * 100_000, "nesting_too_deep"),
        *[(junk, "invalid_json") for junk in (b"", b"{", b"{} {}", b"\xff\xfe{\x00}\x00", b"{'a':1}")],
    ],
    ids=lambda value: str(value[:20]),
)
def test_json_that_is_refused(text, code):
    with pytest.raises(jsontext.JsonError) as refusal:
        jsontext.loads(text)
    assert refusal.value.problem.code == code


def test_each_item_of_an_array_keeps_its_own_bytes_and_flaw():
    items = list(jsontext.parse_array(b'\xef\xbb\xbf [ {"a": "\xff"} ,\n{"a":1,"a":2},7 ] '))
    assert [item.raw for item in items] == [b'{"a": "\xff"}', b'{"a":1,"a":2}', b"7"]
    assert [item.flaw and item.flaw.code for item in items] == [None, "repeated_name", None]
    for junk in (b"[1,]", b"[1 2]", b"[1", b"[1]]", b"{}"):
        with pytest.raises(jsontext.JsonError):
            list(jsontext.parse_array(junk))
