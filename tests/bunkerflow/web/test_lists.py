"""What holds on every list and on every route: paging by cursor, and no name passed over."""

import re
from base64 import urlsafe_b64encode

import pytest

from tests.support.trades import submission


def add_trade(api, number):
    day = f"2026-08-0{1 + number % 3}"
    assert api.push(f"T-{number}", tradeReference=f"T-{number}", tradedAtUtc=day).status == 202


def add_letter(api, number):
    assert api.push(f"T-{number}", port="?").status == 422


def add_alias(api, number):
    assert api.post("/aliases", {"field": "port", "spelling": f"Quay {number}", "value": "SGSIN"}).status == 200


def add_workflow(api, number):
    assert api.post("/api/v1/workflows", {"correlationId": f"order-{number}", "payload": {}}).status == 200


def add_resource(api, number):
    assert api.request("PUT", f"/api/v1/resources/R-{number % 3}-{number}", {"available": 1}).status == 200


LISTS = {
    "/events": add_trade,
    "/trades": add_trade,
    "/dead-letters": add_letter,
    "/aliases": add_alias,
    "/audit": add_alias,
    "/api/v1/workflows": add_workflow,
    "/api/v1/resources": add_resource,
}


@pytest.mark.parametrize("path", LISTS)
def test_paging_by_cursor_shows_each_row_once_while_others_are_added(api, path):
    for number in range(7):
        LISTS[path](api, number)
    before, seen, after = api.all(path), [], ""

    for number in range(7, 30):
        page = api.get(path, limit=2, after=after).data
        seen += page["items"]
        if (after := page["next"]) is None:
            break
        LISTS[path](api, number)

    assert after is None
    assert [row for row in seen if row in before] == before
    assert len(before) == 7


def test_a_cursor_outlives_its_row_and_the_last_page_has_none(api):
    for number in range(4):
        add_alias(api, number)
    first = api.get("/aliases", limit=2).data
    api.request("DELETE", f"/aliases/{first['items'][1]['id']}")

    second = api.get("/aliases", limit=2, after=first["next"]).data

    assert ([each["spelling"].lower() for each in second["items"]], second["next"]) == (["quay 2", "quay 3"], None)
    assert api.get("/audit", after=first["next"]).status == 400
    assert api.get("/aliases", after=first["next"], offset=2).status == 400


@pytest.mark.parametrize(
    ("path", "position"),
    [
        ("/events", b"{"),
        ("/events", b"[]"),
        ("/events", b'["landedevent","2026-08-01"]'),
        ("/events", b'["landedevent","0001-01-01T00:00+05:00","c81e5e5e6d1bea4b8d1dfbaadf0f663b"]'),
        ("/aliases", b'["alias",""]'),
        ("/aliases", b'["alias","99999999999999999999999"]'),
        ("/api/v1/resources", b'["resource","\\u0000"]'),
    ],
)
def test_a_damaged_cursor_is_refused(api, path, position):
    assert api.get(path, after=urlsafe_b64encode(position).decode()).codes == ["invalid"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("counterparty", "ørsted OLIE"),
        ("vesselImo", "9321483"),
        ("vesselImo", "IMO 9321483"),
        ("tradeReference", "d_2"),
    ],
)
def test_trades_are_filtered_by_counterparty_ship_and_reference(api, name, value):
    api.push("1", tradeReference="D-2")
    api.push("2", tradeReference="D_2", vesselImo="9321483", counterparty="Ørsted Olie")

    for path in ("/events", "/trades"):
        assert [each["sourceRecordId"] for each in api.all(path, **{name: value})] == ["2"]
    assert [row["trades"] for row in api.get("/trades/summary", **{name: value}).data["items"]] == [1]
    assert len(api.get("/trades", format="csv", **{name: value}).content.splitlines()) == 2


def test_every_route_refuses_a_parameter_that_it_does_not_know(api):
    routes = [route.split() for route in api.get("/").data["routes"] if "/admin/" not in route]
    assert ["GET", "/health"] in routes

    for method, path in routes:
        reply = api.request(method, re.sub("{.*?}", "1", path) + "?colour=")
        assert (reply.status, reply.error["code"]) == (400, "invalid_request"), path
        assert "unknown_parameter" in reply.codes, path


def test_every_route_refuses_a_name_in_the_body_that_it_does_not_know(api):
    add_letter(api, 0)
    add_workflow(api, 0)
    letter, workflow = api.all("/dead-letters")[0]["id"], api.all("/api/v1/workflows")[0]["id"]
    operations = api.get("/openapi/v1.json").json["paths"]

    for path in operations.keys() - {"/ingest/file", "/ingest/batch", "/api/v1/regions/sync"}:
        for method in (method for method, operation in operations[path].items() if operation.get("security")):
            address = re.sub("{.*?}", workflow if "workflows" in path else str(letter), path)
            reply = api.request(method.upper(), address, {"colour": None})
            assert (reply.status, "unknown_parameter" in reply.codes) == (400, True), (method, path)


def test_the_refusal_names_the_nearest_name(api):
    assert "nearest name is counterparty," in api.get("/trades", Counter_Party="X").error["message"]
    nested = api.post("/dead-letters/replay", {"filter": {"source_system": "erp"}}).error
    assert (nested["details"][0]["field"], "is sourceSystem," in nested["message"]) == ("filter.source_system", True)
    assert api.post("/dead-letters/replay", b'{"\\ud800": 1}').codes == ["unknown_parameter"]


def test_a_parameter_given_twice_is_refused(api):
    assert api.get("/trades?port=SGSIN&port=DKFRC").codes == ["repeated_name"]
    assert api.post("/ingest/file?sourceSystem=erp&dryRun=true&dryRun=false", b"a").codes == ["repeated_name"]


def test_a_status_beside_the_fields_does_not_land_a_live_trade(api):
    misplaced = submission("1") | {"status": "cancelled"}

    assert api.post("/ingest", misplaced).verdict == "invalid_request"
    results = api.post("/ingest/batch", [misplaced, submission("2")]).data["results"]

    assert [each["outcome"] for each in results] == ["Rejected", "Accepted"]
    assert [each["sourceRecordId"] for each in api.all("/trades")] == ["2"]
