import base64
import json

import pytest

from bunkerflow.contract.events import event_id
from tests.support.trades import submission


def with_raw_field(name, literal):
    return json.dumps(submission(**{name: "@"})).encode().replace(b'"@"', literal)


def test_replies_name_the_current_revision(api):
    replies = [api.push(), api.push(quantityMt="5"), api.push(quantityMt="5,0"), api.push(status="void")]
    assert [(reply.status, reply.data["outcome"], reply.data["revision"]) for reply in replies] == [
        (202, "Accepted", 1),
        (202, "Amended", 2),
        (200, "Duplicate", 2),
        (202, "Cancelled", 3),
    ]
    assert [reply.data["eventId"] for reply in replies] == [event_id("desk", "1", number) for number in (1, 2, 2, 3)]
    cancellation = api.all("/events")[0]
    assert (cancellation["eventType"], cancellation["payload"]) == ("bunker.trade.cancelled", None)
    assert cancellation["occurredAtUtc"] == cancellation["ingestedAtUtc"]
    assert (api.push().status, api.push().verdict) == (409, "possible_replay")


def test_the_source_is_trimmed_and_lower_cased_and_a_numeric_id_keeps_its_digits(api):
    body = json.dumps(submission("@", " ERP ")).encode().replace(b'"@"', b"12345678901234567890.10")
    api.post("/ingest", body)
    assert api.all("/events")[0]["deduplicationKey"] == "erp:12345678901234567890.10"


def test_the_error_code_says_whether_something_was_unreadable(api):
    assert api.push(vesselImo="1", quantityMt="0").verdict == "validation_failed"
    assert api.push(vesselImo="1", quantityMt="x").verdict == "normalization_failed"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (with_raw_field("quantityMt", b"NaN"), 422, "invalid_number"),
        (with_raw_field("quantityMt", b"1e999"), 422, "out_of_range"),
        (with_raw_field("quantityMt", b"9" * 5000), 422, "invalid_text"),
        (with_raw_field("counterparty", b'"\\ud800"'), 422, "invalid_text"),
        (with_raw_field("counterparty", b'"\xc6r\xf8"'), 422, "invalid_text"),
        (with_raw_field("port", b'"\\u0000"'), 422, "invalid_text"),
        (with_raw_field("port", b'"SGSIN", "port": "NLRTM"'), 400, "repeated_name"),
        (with_raw_field("note", b"[" * 40 + b"]" * 40), 400, "nesting_too_deep"),
        (with_raw_field("note", b'"%s"' % (b"x" * 270_000)), 413, "record_too_large"),
        (json.dumps(submission() | {"fields": [1]}).encode(), 400, "invalid_record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_kept_byte_for_byte_and_spares_its_batch(api, body, status, cause):
    reply = api.post("/ingest", body)
    assert (reply.status, reply.codes) == (status, [cause])

    good = json.dumps(submission("good")).encode()
    counts = api.post("/ingest/batch", b"[%s,%s]" % (body, good)).data
    assert (counts["accepted"], counts["rejected"]) == (1, 1)

    [letter] = api.all("/dead-letters", code=cause, sourceSystem="DESK", state="open")
    assert (letter["sourceRecordId"], letter["timesSeen"]) == ("1", 2)
    assert base64.b64decode(api.get(f"/dead-letters/{letter['id']}").data["rawBase64"]) == body


@pytest.mark.parametrize(
    ("body", "causes"),
    [
        (b"", ["invalid_json"]),
        (b'{"sourceSystem": ', ["invalid_json"]),
        (b"[" * 5000, ["nesting_too_deep"]),
        (b"[]", ["invalid_record"]),
        ({}, ["required"] * 3),
        (submission("a\0b", "my erp"), ["invalid_source", "invalid_text"]),
        (submission(["1"], "\u212a"), ["invalid_source", "invalid_text"]),
        (submission("x" * 201, "x" * 65), ["invalid_source", "invalid_text"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_envelope_is_400_with_every_cause(api, body, causes):
    reply = api.post("/ingest", body)
    assert (reply.status, reply.verdict, reply.codes) == (400, "invalid_request", causes)
    assert api.all("/dead-letters") == []


def test_a_batch_answers_each_item_in_order(api):
    items = [submission(), submission(), None, submission("2", port="?"), submission("1", "erp"), {"fields": {}}]
    data = api.post("/ingest/batch", items).data
    assert [data[name] for name in ("accepted", "duplicate", "rejected", "failed")] == [2, 1, 3, 0]
    outcomes = ["Accepted", "Duplicate", "Rejected", "Rejected", "Accepted", "Rejected"]
    assert [result["outcome"] for result in data["results"]] == outcomes
    assert api.metric('bunkerflow_records_total{channel="api",outcome="rejected"}') == 3
    assert api.metric('bunkerflow_records_total{channel="file",outcome="accepted"}') == 0
    assert api.metric("bunkerflow_dead_letters_open") == 1


@pytest.mark.parametrize(
    ("body", "code"), [([], "invalid_request"), ({}, "invalid_request"), ([submission()] * 501, "batch_too_large")]
)
def test_a_batch_of_the_wrong_size_is_refused_whole(api, body, code):
    reply = api.post("/ingest/batch", body)
    assert (reply.status, reply.verdict) == (400, code)
    assert api.all("/events") == []
