"""One trace follows a trade or an order, whatever shares its batches."""

import json
from contextlib import closing

import pytest
from django.db import OperationalError

from bunkerflow.messaging import destinations, relay
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports.kafka.consumer import Consumer
from bunkerflow.messaging.transports.servicebus import SUBSCRIPTION, TOPIC
from bunkerflow.orders.workflow import inbox, topics
from ingestion.channels import kafka as kafka_channel
from ingestion.channels import push
from ingestion.pipeline.records import RawRecord
from landing.bus import consumer
from landing.models import LandedEvent
from tests.bunkerflow.messaging.support import source, step_until
from tests.bunkerflow.orders.conftest import carrier, orders, sweep  # noqa: F401
from tests.bunkerflow.tracing.collector import Caller, attributes
from tests.ingestion.channels.pull.server import Server
from tests.support.programs import eventually
from tests.support.trades import submission, trade

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("sqlite")

FAILED = 2


def ends(paths):
    return [path.rpartition(" > ")[2] for path in paths]


def test_a_push_goes_on_in_its_callers_trace_and_its_log_line_says_so(traced, api, caplog):
    caller = Caller()

    reply = api.post("/ingest", submission(), caller.headers | {"tracestate": "desk=7"})

    assert traced.paths(caller)[-1] == "POST /ingest > ingest > accept > land events"
    assert {span.trace_state for span in traced.spans} == {"desk=7"}
    assert attributes(traced.named("POST /ingest")[0]) == {
        "http.request.method": "POST",
        "http.route": "/ingest",
        "http.response.status_code": 202,
        "bunkerflow.request_id": reply.headers["X-Request-Id"],
    }
    [line] = [each.msg for each in caplog.records if each.name == "bunkerflow.web.middleware"]
    assert line["trace_id"] == caller.trace_id


@pytest.mark.parametrize("header", ["", "nonsense", f"00-{'0' * 32}-{'1' * 16}-01", "é" * 5000])
def test_a_malformed_parent_begins_a_new_trace(traced, api, header):
    assert api.post("/ingest", submission(), {"traceparent": header}).status == 202

    [request] = traced.named("POST /ingest")
    assert (request.parent_span_id, len(traced.paths(request))) == (b"", 3)


def test_probes_and_what_the_caller_did_not_sample_give_no_spans(traced, api):
    api.get("/health/live")
    assert api.post("/ingest", submission(), Caller("00").headers).status == 202
    assert traced.spans == []


def test_no_span_and_no_event_tells_of_the_other(traced, api, monkeypatch):
    caller = Caller()
    api.post("/ingest", submission("SECRET-1", counterparty="SECRET Fuels"), caller.headers)
    api.push("SECRET-2", port="SECRET")
    api.get("/trades/desk/SECRET-1", port="SECRET")
    api.request("SECRET", "/SECRET")

    def fail(*_):
        raise OperationalError("SECRET")

    monkeypatch.setattr("ingestion.pipeline.storing.counts", fail)
    assert api.push("SECRET-3").status == 503

    failed = {span.name: attributes(span)["error.type"] for span in traced.spans if span.status.code == FAILED}
    assert failed == {"accept": "OperationalError", "ingest": "OperationalError", "POST /ingest": "503"}
    assert [word for word in ("SECRET", api.KEY) if word.encode() in b"".join(traced.bodies)] == []
    [body] = OutboxEntry.objects.get(destination="events").bodies
    assert caller.trace_id.encode() not in body


def test_pushes_that_share_a_commit_cross_the_bus_each_in_its_own_trace(traced, api, servicebus):
    def record(record_id):
        return RawRecord(source(), trade(), b"{}", "request", record_id)

    api.push("old", source())
    repeat, first, second = callers = Caller(), Caller(), Caller()
    pushed = [("old", repeat), ("1", first), ("2", second), ("3", first)]
    push._ingest([(record(name), caller.headers["traceparent"]) for name, caller in pushed])
    with closing(relay.Relay(destinations.registered["events"])) as sender:
        sender.step()

    with servicebus.client() as client:
        peeked = client.get_subscription_receiver(TOPIC, SUBSCRIPTION).peek_messages(10)
    carried = {json.loads(str(each))["sourceRecordId"]: each.application_properties[b"traceparent"] for each in peeked}
    assert [carried[name][3:35].decode() for name in "123"] == [first.trace_id, second.trace_id, first.trace_id]

    with closing(consumer.workers(1)[0]) as worker:
        step_until(lambda: LandedEvent.objects.count() == 4, worker)
    whole = {"ingest", "ingest > accept", "ingest > accept > land events", "ingest > accept > publish events"}
    assert [set(traced.paths(each)) for each in callers] == [{"ingest", "ingest > accept"}, whole, whole]
    links = {span.trace_id.hex(): [link.trace_id.hex() for link in span.links] for span in traced.named("accept")}
    assert [links[each.trace_id] for each in callers] == [[], [repeat.trace_id], [repeat.trace_id]]


def test_each_kafka_message_keeps_the_trace_in_its_headers(traced, api, kafka, configure):
    topic = kafka.create_topic()
    configure(f'sources.port.kafka = {{ topic = "{topic}", group = "{topic}" }}')
    rejected, accepted, producer = Caller(), Caller(), kafka.producer()
    for value, parent in [
        (b"not JSON", rejected.headers["traceparent"]),
        (json.dumps(trade(sourceRecordId="1")).encode(), b"\xff"),
        (json.dumps(trade(sourceRecordId="2")).encode(), accepted.headers["traceparent"]),
    ]:
        producer.produce(topic, value, headers={"traceparent": parent})
    assert producer.flush(30) == 0

    with closing(Consumer(*kafka_channel.subscriptions())) as reader:
        step_until(lambda: LandedEvent.objects.count() == 2, reader)

    assert ends(traced.paths(accepted)) == [f"consume {topic}", "accept", "land events"]
    assert ends(traced.paths(rejected)) == [f"consume {topic}", "accept"]
    assert len(traced.named("land events")) == 2


def test_a_pull_is_one_trace_and_says_when_it_failed(traced, command, configure):
    with Server() as server:
        configure(f'sources.erp.pull = {{ url = "{server.url}/trades" }}')
        server.answer = lambda request: [trade(sourceRecordId="1")]
        assert command("pull", "erp").status == 0
        server.answer = lambda request: {"not": "a list"}
        assert command("pull", "erp").status != 0

    good, bad = traced.named("pull erp")
    assert traced.paths(good) == ["accept", "accept > land events"]
    assert (good.status.code, bad.status.code) == (0, FAILED)


def test_a_saga_is_one_trace_with_its_calls_its_trade_and_the_undo_that_a_sweep_makes(traced, api, request):
    shop, barges, later = map(request.getfixturevalue, ["orders", "carrier", "sweep"])
    order = {"resourceId": "SGSIN-VLSFO", "quantity": 10, "destinationAddress": "SECRET", "amount": 6000}
    paid, declined = Caller(), Caller()

    api.post("/api/v1/workflows/saga", order | {"correlationId": "1", "trade": trade(port="SGSIN")}, paid.headers)
    barges.fail("DELETE /bookings")
    api.post("/api/v1/workflows/saga", order | {"correlationId": "2", "simulatePaymentFailure": True}, declined.headers)
    barges.heal()
    later()

    assert "POST /api/v1/workflows/saga > step Dispatch > step Pay > accept > land events" in traced.paths(paid)
    assert shop.of_saga("2")["status"] == "Compensated"
    own = [span for span in traced.spans if span.trace_id.hex() == declined.trace_id and span.name.startswith("step")]
    assert [(span.name, attributes(span).get("error.type")) for span in own] == [
        ("step Dispatch", None),
        ("step Pay", "Refused"),
        ("step CancelBooking", "UndoFailing"),
        ("step CancelBooking", None),
        ("step Release", None),
    ]
    assert b"SECRET" not in b"".join(traced.bodies)


def test_an_orders_event_crosses_kafka_in_its_trace(traced, api, kafka, monkeypatch):
    for name in ("WORKFLOW_TOPIC", "RESOURCE_TOPIC", "CONSUMER_GROUP"):
        monkeypatch.setattr(topics, name, kafka.create_topic())
    caller = Caller()
    api.post("/api/v1/workflows", {"payload": {}}, caller.headers | {"X-Idempotency-Key": "key"})

    with closing(relay.Relay(destinations.registered["orders"])) as sender:
        eventually(sender.step)
    with closing(Consumer(*inbox.subscriptions())) as reader:
        step_until(lambda: traced.named("land orders"), reader)

    assert ends(traced.paths(caller)) == ["POST /api/v1/workflows", "land orders", "publish orders"]
