"""Records and their right results, through the API and back out of the query store."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.trades import submission

CASES = Path(__file__).parent / "cases"
AMOUNTS = {"quantityMt", "priceUsdPerMt", "totalUsd"}


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]


@pytest.fixture(autouse=True)
def sources(configure):
    configure((CASES / "sources.toml").read_text("utf-8"))


@pytest.mark.parametrize("case", cases("values.jsonl"), ids=lambda case: f"{case['source']} {case['set']!a}")
def test_a_value_is_read_or_rejected(api, case):
    reply = api.push(source=case["source"], **case["set"])

    if "rejected" in case:
        assert (reply.status, reply.codes) == (422, case["rejected"])
        [letter] = api.all("/dead-letters")
        assert letter["details"] == reply.error["details"]
        assert api.all("/events") == []
    else:
        assert reply.data["warnings"] == []
        [event] = api.all("/events")
        expected = {name: Decimal(value) if name in AMOUNTS else value for name, value in case["payload"].items()}
        assert event["payload"].items() >= expected.items()


@pytest.mark.parametrize("batched", [False, True], ids=["one by one", "in one batch"])
@pytest.mark.parametrize("case", cases("revisions.jsonl"), ids=lambda case: case["name"])
def test_a_trade_is_revised(api, case, batched):
    bodies = [
        submission(source=case["source"], **fields) | ({"fields": fields} if "status" in fields else {})
        for fields, _ in case["steps"]
    ]
    if batched:
        results = api.post("/ingest/batch", bodies).data["results"]
        verdicts = [result["error"]["code"] if "error" in result else result["outcome"] for result in results]
    else:
        verdicts = [api.post("/ingest", body).verdict for body in bodies]

    assert verdicts == [expected for _, expected in case["steps"]]
    current = [trade["payload"]["quantityMt"] for trade in api.all("/trades")]
    assert current == ([Decimal(case["current"])] if case["current"] else [])


def test_an_operator_adds_a_port_with_an_alias_of_itself(api):
    def add_alias(spelling):
        return api.post("/aliases", {"field": "port", "spelling": spelling, "value": "DKZZ9"})

    assert api.push(port="DKZZ9").codes == add_alias("Nyhavn").codes == ["unknown_port"]
    assert add_alias("dk zz9").status == add_alias("Nyhavn").status == 200
    assert [api.push(port=port).status for port in ("DKZZ9", "Nyhavn")] == [202, 200]
