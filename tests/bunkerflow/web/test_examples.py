"""The examples of /docs, sent as the served document gives them."""

import json
from functools import partial
from urllib.parse import urlencode

import pytest

from bunkerflow.audit.sealing import sealer
from bunkerflow.orders.stock.demo import add_stock
from landing.deals.upkeep import following
from tests.bunkerflow.orders.conftest import carrier, orders  # noqa: F401
from tests.bunkerflow.orders.test_regions import peers  # noqa: F401
from tests.bunkerflow.web.test_keys import holder
from tests.support.programs import eventually
from tests.support.site import ROOT
from tests.support.trades import submission, trade

pytestmark = pytest.mark.only_on("sqlite")

LETTER, ORDER = "/dead-letters?sourceSystem=desk&code=invalid_imo", "/api/v1/workflows?correlationId="
# In this order, after the examples: the operation, its status, its ids or their list, and its body's changes.
MISTAKES = [
    ("ingest", 409, None, {}),
    ("ingest", 422, None, submission(counterparty=None)),
    ("ingestFile", 422, None, ",".join(trade(counterparty=None)) + "\n" + ",".join(trade(counterparty=None).values())),
    ("followTrade", 404, {"sourceRecordId": "none"}, None),
    ("replayDeadLetter", 422, LETTER, {}),
    ("reopenDeadLetter", 409, LETTER, None),
    ("discardDeadLetter", 200, LETTER, {}),
    ("discardDeadLetter", 409, LETTER, {}),
    ("replayDeadLetter", 409, LETTER, {}),
    ("correctTrade", 404, {"sourceRecordId": "none"}, {}),
    ("correctTrade", 409, None, {"revision": 1, "patch": {"quantityMt": 1}}),
    ("correctTrade", 422, None, {"patch": {"quantityMt": -1}}),
    ("correctAliasTrades", 422, None, {"value": "X"}),
    ("unlinkDocument", 409, None, {"sourceRecordId": "D-500002"}),
    ("addCounterpartyAlias", 409, None, {"name": "-"}),
    ("createWorkflow", 409, None, {"payload": {}}),
    ("createWorkflow", 200, None, {"correlationId": "late"}),
    ("reserveStock", 409, f"{ORDER}late", {"quantity": 9000}),
    ("dispatchWorkflow", 409, f"{ORDER}late", {}),
    ("completeWorkflow", 409, f"{ORDER}late", None),
    ("cancelWorkflow", 409, f"{ORDER}order-1", None),
    ("failWorkflow", 409, f"{ORDER}order-1", None),
    ("runSaga", 409, None, {"quantity": 1}),
    ("runSaga", 422, None, {"correlationId": "declined", "simulatePaymentFailure": True}),
    ("reserveStock", 200, f"{ORDER}late", {}),
    ("dispatchWorkflow", 502, f"{ORDER}late", {"mode": "AlwaysFail500"}),
    ("receiveStock", 409, None, {"quantity": 1}),
    ("removeResource", 409, {"id": "SGSIN-VLSFO"}, None),
    ("transferStock", 409, None, {}),
]


class Docs:
    """The operations in the order of the page, by id."""

    def __init__(self, api, catch_up=lambda: None):
        self.api, self.catch_up, self._ids = api, catch_up, {}
        document = json.loads(api.get("/openapi/v1.json").content)
        found = [
            each | {"path": path, "method": method.upper()}
            for path, methods in document["paths"].items()
            for method, each in methods.items()
        ]
        tags = [*(tag["name"] for tag in document["tags"]), *(each["tags"][0] for each in found)]
        self.operations = {
            each["operationId"]: each for each in sorted(found, key=lambda each: tags.index(each["tags"][0]))
        }

    def bodies(self, name):
        if "requestBody" not in self.operations[name]:
            return [b""]
        shown = next(iter(self.operations[name]["requestBody"]["content"].values()))
        assert "examples" in shown, f"{name} has no example, so Swagger UI would invent one"
        return [example["value"] for example in shown["examples"].values()]

    def reply(self, name, status):
        return (
            self.operations[name]["responses"][str(status)]
            .get("content", {})
            .get("application/json", {})
            .get("example")
        )

    def send(self, name, body, ids=None):
        operation, path, query = self.operations[name], {}, {}
        for each in operation.get("parameters", []):
            if listing := each.get("x-listed-at"):
                path[each["name"]] = self._first_id(ids or listing)
            elif "example" in each:
                (path if each["in"] == "path" else query)[each["name"]] = each["example"]
            else:
                assert not each.get("required"), f"{name} does not say what to give as {each['name']}"
        address = operation["path"].format(**path | (ids if isinstance(ids, dict) else {}))
        headers = {"Content-Type": "text/plain"} if isinstance(body, str) else None
        return self.api.request(operation["method"], f"{address}?{urlencode(query)}", body, headers)

    def _first_id(self, listing):
        if listing not in self._ids:
            self.catch_up()
            self._ids[listing] = eventually(lambda: self.api.get(listing).data["items"])[0]["id"]
        return self._ids[listing]


def codes(reply):
    return reply["ok"], reply["error"]["code"], [(each["field"], each["code"]) for each in reply["error"]["details"]]


def send_all(docs):
    def once_sealed(name, body):
        reply = docs.send(name, body)
        if b"not_sealed_yet" in reply.content:
            docs.catch_up()
            return None
        return reply

    (first, *_) = docs.bodies("ingest")
    assert [docs.send("ingest", first).json for _ in range(2)] == [
        docs.reply("ingest", status) for status in (202, 200)
    ]
    for name in [name for name, operation in docs.operations.items() if "x-needs" not in operation]:
        for body in docs.bodies(name):
            reply = eventually(partial(once_sealed, name, body))
            assert reply.status < 300, (name, reply.content)
            assert str(reply.status) in docs.operations[name]["responses"], name
    ended = {each["correlationId"]: each["status"] for each in docs.api.all("/api/v1/workflows")}
    assert ended.items() >= {("order-1", "Completed"), ("order-to-cancel", "Cancelled"), ("order-to-fail", "Failed")}
    assert [each["state"] for each in docs.api.all("/dead-letters", sourceSystem="desk")] == ["resolved"]


@pytest.mark.long
def test_every_example_works_on_the_demo(site):
    site.serve("--demo")
    send_all(Docs(site.api))


def test_every_example_works_and_each_mistake_gets_the_error_that_is_shown(api, carrier, configure):  # noqa: F811
    add_stock()
    configure('[sources.barge]\ndocument = "delivery"')
    api.push("a delivery without an order", "barge", tradedAtUtc="2026-01-01")
    docs = Docs(api, lambda: (following.catch_up(), sealer.catch_up()))

    send_all(docs)

    api.push("wrong ship", vesselImo="9074720")
    for name, status, ids, changes in MISTAKES:
        reply = docs.send(name, docs.bodies(name)[0] | changes if isinstance(changes, dict) else changes or b"", ids)
        assert reply.status == status, (name, reply.content)
        assert status < 400 or codes(reply.json) == codes(docs.reply(name, status)), name


def test_the_example_of_a_transfer_works_in_a_region(api, peers):  # noqa: F811
    docs = Docs(api)
    assert docs.send("transferStock", *docs.bodies("transferStock")).data["available"] == 50


def test_every_error_has_an_example_with_a_documented_code(api):
    docs, listed = Docs(api), (ROOT / "scripts/codes.toml").read_text("utf-8")

    for name, operation in docs.operations.items():
        for status in [status for status in operation["responses"] if status >= "400"]:
            example = docs.reply(name, status)
            assert example, f"{name} has no example of its {status}"
            assert (example["ok"], f"\n{example['error']['code']} = " in listed) == (False, True), (name, status)


def test_the_errors_that_all_routes_share_are_shown_as_they_are_sent(api):
    docs = Docs(api)
    replies = [
        api.post("/aliases?limit=1&limit=2"),
        api.post("/aliases", headers={"X-Api-Key": None}),
        api.post("/aliases", headers=holder("reader", "--scope", "read")),
        api.request("DELETE", "/aliases/1"),
        api.post("/aliases", b" " * (8 * 1024 * 1024 + 1)),
        api.post("/aliases", {}, {"Content-Encoding": "gzip"}),
    ]

    assert [reply.status for reply in replies] == [400, 401, 403, 404, 413, 415]
    assert [reply.json for reply in replies] == [docs.reply("removeAlias", reply.status) for reply in replies]
