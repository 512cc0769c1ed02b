import json
from decimal import Decimal
from functools import partial
from uuid import uuid4

import pytest

from bunkerflow.audit.models import AuditEntry
from bunkerflow.messaging import outbox
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.orders.models import Event, Workflow, states
from bunkerflow.runtime import roles
from tests.support.orders import race
from tests.support.trades import lake_rows, trade


def types(workflow):
    return [event["eventType"].removesuffix(".v1") for event in workflow["events"]]


def test_a_new_workflow(orders):
    created = orders.post_workflow({"payloadJson": '{"tonnes": 0.10000000000000000001}'}, "order-1").data
    assert (created["correlationId"], created["status"], created["version"]) == ("order-1", "Created", 1)
    assert created["payload"] == {"tonnes": Decimal("0.10000000000000000001")}
    assert created["createdAt"] == created["updatedAt"]
    assert created["createdAt"].endswith("+00:00")
    assert created["projection"] == {"eventCount": 1, "lastEventType": "WorkflowCreated.v1"}
    assert orders.get(created["id"]) == created
    assert orders.all() == [created]


def test_the_same_value_is_a_repeat_however_it_is_spelled(orders):
    first = orders.post_workflow({"payload": {"a": 100, "b": ["é", 0]}}).data
    for text in ['{"b":["é",0],"a":100}', ' { "a" : 1e2, "b" : [ "\\u00e9", -0.0 ] } ', '{"a":100.00,"b":["é",0]}']:
        assert orders.post_workflow({"payloadJson": text, "payload": None}).data == first


def test_another_value_under_the_same_key_is_a_conflict(orders):
    orders.post_workflow({"payloadJson": '{"a":100,"b":[1,2]}'})
    almost = "100." + "0" * 40 + "1"
    for a, b in [("10", "[1,2]"), ('"100"', "[1,2]"), (almost, "[1,2]"), ("100", "[2,1]"), ("100", "[true,2]")]:
        reply = orders.post_workflow({"payloadJson": f'{{"a":{a},"b":{b}}}'})
        assert (reply.status, reply.error["code"]) == (409, "idempotency_conflict")
    assert Workflow.objects.count() == Event.objects.count() == 1


def test_the_key_is_the_same_in_the_header_and_in_the_body(orders):
    by_body = orders.post_workflow({"correlationId": " ordre-æ ", "payload": {}}, None).data
    on_the_wire = "ordre-æ".encode().decode("latin-1")
    assert orders.post_workflow({"correlationId": "other", "payload": {}}, on_the_wire).data == by_body


def test_bad_requests_create_nothing(orders):
    deep = "[" * 33 + "]" * 33
    cases = [
        ({"payload": {}}, None, 400, "required"),
        ({"payload": {}}, "  ", 400, "required"),
        ({"payload": {}}, "k" * 201, 400, "max_length"),
        ({"payload": {}, "correlationId": "a\0b"}, None, 400, "invalid_text"),
        ({"payload": {}, "correlationId": ["a"]}, None, 400, "invalid"),
        ({}, "key", 400, "required"),
        ({"payload": {}, "payloadJson": "{}"}, "key", 400, "required"),
        ({"payloadJson": {}}, "key", 400, "invalid"),
        ({"payloadJson": ""}, "key", 400, "invalid_json"),
        ({"payloadJson": "{"}, "key", 400, "invalid_json"),
        ({"payloadJson": '{"a":NaN}'}, "key", 400, "invalid_json"),
        (b'{"payload":{"a":-Infinity}}', "key", 400, "invalid_json"),
        (b'{"payload":"\xff"}', "key", 400, "invalid_json"),
        (b"[]", "key", 400, "invalid"),
        ({"payloadJson": '{"a":1,"a":2}'}, "key", 400, "repeated_name"),
        ({"payloadJson": deep}, "key", 400, "nesting_too_deep"),
        ({"payloadJson": '{"a":["\\u0000"]}'}, "key", 400, "invalid_text"),
        ({"payload": {"\0": 1}}, "key", 400, "invalid_text"),
        ({"payload": "é" * 2**17}, "key", 413, "payload_too_large"),
        ({"payloadJson": json.dumps("x" * 2**18)}, "key", 413, "payload_too_large"),
    ]
    for body, key, status, code in cases:
        reply = orders.post_workflow(body, key)
        assert (reply.status, reply.codes) == (status, [code]), str(body)[:80]
    assert not Workflow.objects.exists()


def test_unusual_payloads_come_back_as_they_were_sent(orders):
    for text in ['"\\\\u0000"', '["\\ud800"]', "[1e99999999999999999999]", "null", json.dumps("x" * (2**18 - 2))]:
        reply = orders.post_workflow({"payloadJson": text}, str(uuid4()))
        assert reply.status == 200
        assert f'"payload":{text},'.encode() in reply.content


def test_five_racing_creates_give_one_workflow_and_one_event(orders):
    replies = race([partial(orders.post_workflow, {"payload": {"a": 1}})] * 5)
    assert len({reply.data["id"] for reply in replies}) == 1
    assert Workflow.objects.count() == Event.objects.count() == 1
    assert [entry.message_count for entry in OutboxEntry.objects.all()] == [1]


def test_racing_creates_with_different_payloads_have_one_winner(orders):
    replies = race([partial(orders.post_workflow, {"payload": number}) for number in range(5)])
    assert sorted(reply.status for reply in replies) == [200, 409, 409, 409, 409]


def test_each_state_entered_is_a_version_and_an_event(orders):
    done = orders.do(orders.reserved(), "complete").data
    assert types(done) == [
        *["WorkflowCreated", "WorkflowValidated", "ResourceReserved", "WorkflowProcessing", "WorkflowCompleted"]
    ]
    assert [event["version"] for event in done["events"]] == [1, 2, 3, 4, 5]
    assert (done["version"], done["projection"]) == (5, {"eventCount": 5, "lastEventType": "WorkflowCompleted.v1"})


def test_a_state_is_never_stored_without_its_event(orders, monkeypatch):
    id = orders.create()

    def broken(*_, **__):
        raise RuntimeError("disk full")

    monkeypatch.setattr(outbox, "enqueue", broken)
    with pytest.raises(RuntimeError):
        orders.reserve(id, 10)
    assert (orders.get(id)["version"], orders.steps(id), orders.stock()) == (1, [], (100, 0, 0))


def test_the_state_machine():
    reachable = {
        "Created": "Validated Reserved Cancelled Failed",
        "Validated": "Reserved Cancelled Failed",
        "Reserved": "Processing WaitingCallback Completed Compensating Cancelled Failed",
        "Processing": "WaitingCallback Completed Compensating Failed",
        "WaitingCallback": "Completed Compensating Cancelled Failed",
        "Compensating": "Compensated Failed",
    }
    for current in states.Status:
        for target in states.Status:
            if target in reachable.get(current, "").split():
                assert states.path(current, target)[-1] == target
            else:
                assert states.path(current, target) == []


def test_an_illegal_step_names_both_states_and_changes_nothing(orders):
    new, cancelled = orders.create(), orders.reserved()
    orders.do(cancelled, "cancel")
    before = orders.all()
    for reply, current, target in [
        (orders.do(new, "complete"), "Created", "Completed"),
        (orders.dispatch(new), "Created", "WaitingCallback"),
        (orders.do(cancelled, "fail"), "Cancelled", "Failed"),
        (orders.reserve(cancelled, 1), "Cancelled", "Reserved"),
    ]:
        assert (reply.status, reply.error["code"]) == (409, "illegal_transition")
        assert reply.error["message"] == f"A workflow that is {current} cannot become {target}."
    assert orders.all() == before


def test_an_unknown_workflow_is_not_found(orders):
    for id in (uuid4(), "nonsense"):
        assert orders.api.get(f"/api/v1/workflows/{id}").status == 404
        replies = [orders.reserve(id, 1), orders.dispatch(id), orders.do(id, "complete"), orders.do(id, "cancel")]
        assert [reply.error["code"] for reply in replies] == ["not_found"] * 4
        assert [orders.do(id, action).status for action in ("reserve", "dispatch")] == [404, 404]


def test_complete_racing_fail_gives_one_ending(orders):
    for _ in range(5):
        id = orders.reserved(10, {"trade": trade(port="SGSIN")})
        replies = race([partial(orders.do, id, "complete"), partial(orders.do, id, "fail")])
        assert sorted(reply.status for reply in replies) == [200, 409]
        assert len({"WorkflowCompleted", "WorkflowFailed"} & set(types(orders.get(id)))) == 1
    completed = {workflow["id"] for workflow in orders.all(status="Completed")}
    assert orders.stock() == (100 - 10 * len(completed), 0, 10 * len(completed))
    assert {each["sourceRecordId"] for each in orders.api.all("/trades")} == completed


def test_a_completed_order_becomes_a_trade(orders, settings):
    id, cancelled = (orders.reserved(10, {"trade": trade(port="sg sin")}) for _ in range(2))
    orders.do(cancelled, "cancel")
    assert orders.api.all("/trades") == []
    orders.do(id, "complete")
    [landed] = orders.api.all("/trades")
    assert (landed["sourceSystem"], landed["sourceRecordId"], landed["payload"]["port"]) == ("orders", id, "SGSIN")
    roles.catch_up()
    assert [row["SourceRecordId"] for row in lake_rows(settings.BUNKERFLOW_LAKE)] == [id]


def test_an_invalid_trade_is_a_dead_letter_and_the_order_still_completes(orders):
    id = orders.reserved(10, {"trade": trade(vesselImo="9074720")})
    assert orders.do(id, "complete").data["status"] == "Completed"
    [letter] = orders.api.all("/dead-letters", state="open")
    assert (letter["sourceSystem"], letter["sourceRecordId"], letter["code"]) == ("orders", id, "validation_failed")
    assert orders.api.post(f"/dead-letters/{letter['id']}/replay", {"patch": {"vesselImo": "9074729"}}).status == 200
    assert [each["sourceRecordId"] for each in orders.api.all("/trades")] == [id]


def test_endings_and_stock_changes_are_audited(orders):
    id = orders.reserved()
    orders.do(id, "cancel")
    orders.do(id, "fail")
    assert list(AuditEntry.objects.order_by("id").values_list("actor", "action", "subject")) == [
        ("environment key 1", "set stock", "stock SGSIN-VLSFO"),
        ("environment key 1", "cancel", f"workflow {id}"),
    ]


def test_unfinished_workflows_are_counted(orders):
    orders.reserved()
    assert orders.api.metric('bunkerflow_workflows_unfinished{status="Reserved"}') == 1
    assert orders.api.metric('bunkerflow_workflows_unfinished{status="Created"}') == 0


@pytest.mark.only_on("sqlite")
def test_a_key_that_is_bound_to_other_sources_cannot_order_a_trade(orders, command):
    key = json.loads(command("keys", "create", "erp", "--scope", "orders", "--source", "erp", "--json")[1])["key"]
    replies = [
        orders.api.post("/api/v1/workflows", {"correlationId": "a", "payload": payload}, {"X-Api-Key": key})
        for payload in ({"trade": trade()}, {})
    ]
    assert [reply.status for reply in replies] == [403, 200]
