"""Each case gives its deals and its unmatched documents, in whatever order its records arrive."""

import json
import random
from decimal import Decimal
from pathlib import Path

import pytest

from tests.conftest import empty_tables
from tests.landing.deals.desk import SHIP, names

LINES = (Path(__file__).parent / "cases/deals.jsonl").read_text().replace('"SHIP"', f'"{SHIP}"').splitlines()


def orders_of_arrival(documents):
    """The revisions of one record keep their order."""
    records = {}
    for each in documents:
        records.setdefault((each["sourceSystem"], each["sourceRecordId"]), []).append(each)
    given = list(records.values())
    for order in (given, given[::-1], random.Random(1).sample(given, len(given))):
        yield [each for revisions in order for each in revisions]


@pytest.mark.parametrize("line", LINES, ids=lambda line: json.loads(line)["name"])
def test_a_case(desk, line):
    case = json.loads(line, parse_float=Decimal)
    for documents in orders_of_arrival(json.loads(line)["documents"]):
        empty_tables()
        for each in documents:
            desk.tell(each)
        deals = desk.deals()
        assert sorted(deals) == sorted("".join(each["documents"]) for each in case["deals"])
        for expected in case["deals"]:
            deal = deals["".join(expected["documents"])]
            deal |= {"documents": list(names(deal)), "breaks": sorted(each["code"] for each in deal["breaks"])}
            assert {name: deal[name] for name in expected} == expected
        unmatched = {names(each): each["code"] for each in desk.api.all("/breaks") if not each["dealId"]}
        assert unmatched == case["unmatched"]
        assert desk.summary()["unmatched"] == {"documents": len(unmatched)}
