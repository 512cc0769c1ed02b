import json
import signal
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.kafka.client import unique
from tests.support.orders import STOCK, Orders, scripted_carrier
from tests.support.programs import eventually

WORKFLOWS, RESOURCES, GROUP = "bunkerflow.workflow.events", "bunkerflow.resource.events", "bunkerflow-orders"

DIE_BEFORE_COMMITTING_OFFSETS = """
import os, signal, sys, kafka
from bunkerflow import cli

kafka.KafkaConsumer.commit = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
sys.argv = ["bunkerflow", "consume_kafka"]
cli.main()
"""

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("postgres")


def test_events_keep_their_order_and_count_once_through_an_outage_and_kills(site, kafka):
    for topic in (WORKFLOWS, RESOURCES):
        kafka.create_topic(topic, partitions=2)
    site.configure(f'sources.port.kafka = {{ topic = "{kafka.create_topic()}", group = "{unique("group")}" }}')
    site.env |= kafka.environment
    site.serve("--api-only")
    relays, orders = [site.start("relay"), site.start("relay")], Orders(site.api)
    orders.put_stock(100)

    def place(how_many):
        with ThreadPoolExecutor(3) as pool:
            endings = ["complete", "cancel", "fail"] * (how_many // 3)
            assert set(pool.map(lambda ending: orders.do(orders.reserved(1), ending).status, endings)) == {200}

    place(6)
    kafka.faults.down()
    place(6)
    eventually(lambda: site.api.metric("bunkerflow_publish_retries_total") >= 1)
    assert site.api.metric('bunkerflow_outbox_depth{destination="orders"}') >= 26
    kafka.faults.up()
    relays[0].kill_9()
    place(3)
    eventually(lambda: site.api.metric('bunkerflow_outbox_depth{destination="orders"}') == 0)

    assert site.spawn([sys.executable, "-c", DIE_BEFORE_COMMITTING_OFFSETS]).wait(120) == -signal.SIGKILL
    assert any(workflow["projection"]["eventCount"] for workflow in orders.all())
    assert kafka.committed(GROUP, WORKFLOWS) == kafka.committed(GROUP, RESOURCES) == [0, 0]

    kafka.produce(WORKFLOWS, b"{", kafka.read(WORKFLOWS)[0].value, partition=0)
    site.start("consume_kafka")
    records = {topic: kafka.read(topic) for topic in (WORKFLOWS, RESOURCES)}
    for topic, held in records.items():
        eventually(lambda topic=topic, held=held: sum(kafka.committed(GROUP, topic)) == len(held))
    assert all(workflow["projection"]["eventCount"] == workflow["version"] for workflow in orders.all())
    assert [letter["code"] for letter in site.api.all("/dead-letters")] == ["invalid_json"]

    first_seen = defaultdict(dict)
    for record in records[WORKFLOWS]:
        if record.key:
            first_seen[record.key.decode()].setdefault(json.loads(record.value)["eventId"])
    events = {workflow["id"]: workflow["events"] for workflow in orders.all()}
    assert {id: list(seen) for id, seen in first_seen.items()} == {
        id: [event["eventId"] for event in own if event["eventType"] != "ResourceReserved.v1"]
        for id, own in events.items()
    }
    assert {(record.key.decode(), json.loads(record.value)["workflowId"]) for record in records[RESOURCES]} == {
        (STOCK, id) for id in events
    }
    assert orders.stock() == (95, 0, 5)


def test_a_refusal_and_a_failing_undo_end_with_every_event_counted(site, kafka):
    broken = {"DELETE"}

    def carrier(method, path, headers, body):
        if method in broken:
            return 500, {"error": "down"}
        return (422, {"error": "closed"}) if b"Berth 7" in body else (200, {"trackingNumber": "B-1"})

    for topic in (WORKFLOWS, RESOURCES):
        kafka.create_topic(topic, partitions=2)
    site.configure(f'sources.port.kafka = {{ topic = "{kafka.create_topic()}", group = "{unique("group")}" }}')
    with scripted_carrier(carrier) as url:
        site.serve(BUNKERFLOW_CARRIER_URL=url, **kafka.environment)
        orders = Orders(site.api)
        orders.put_stock(100)
        refused = orders.reserved()
        assert orders.dispatch(refused, to="Berth 7").error["code"] == "carrier_refused"
        assert orders.do(refused, "complete").error["code"] == "not_booked"
        assert orders.dispatch(refused).status == orders.do(refused, "complete").status == 200
        assert orders.saga(simulatePaymentFailure=True).error["code"] == "unfinished"
        assert (site.api.metric("bunkerflow_order_undos_failing"), orders.stock()) == (1, (80, 10, 10))
        broken.clear()
        eventually(lambda: orders.of_saga()["status"] == "Compensated")
    eventually(lambda: all(each["projection"]["eventCount"] == each["version"] for each in orders.all()))
    assert (orders.stock(), site.api.all("/dead-letters", state="open")) == ((90, 0, 10), [])
