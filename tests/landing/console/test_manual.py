"""The runbook leaves nothing out, and the console's examples work."""

import ast
import re
import shlex

import pytest
import yaml

from ingestion.repair import advice
from ingestion.values import codes
from tests.landing.console.support import reject
from tests.support.docs import code_blocks
from tests.support.site import ROOT

ENTRIES = set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/runbook.md").read_text("utf-8"), re.MULTILINE))

MAKERS_OF_LETTERS = [
    *[f"ingestion/{folder}/**/*.py" for folder in ("values", "pipeline", "channels/files", "repair")],
    *["bunkerflow/contract/jsontext.py", "landing/bus/*.py", "bunkerflow/messaging/**/*.py"],
    *["bunkerflow/orders/**/inbox.py", "bunkerflow/orders/**/failed_dispatches.py"],
]
PLACE_OF_THE_CODE = {"Problem": 1, "BadValue": 0, "Refusal": 1}
NEVER_A_LETTER = {"invalid_source", "discarded", "superseded", "mended", "read_differently"}
NEVER_A_LETTER |= {"columns_changed", "total_differs"}  # these are about a whole file


def codes_in_the_source():
    found = set()
    for path in (path for pattern in MAKERS_OF_LETTERS for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and (place := PLACE_OF_THE_CODE.get(ast.unparse(node.func))) is not None:
                parts = (part for argument in node.args[place : place + 1] for part in ast.walk(argument))
                found |= {part.value for part in parts if isinstance(part, ast.Constant)}
    return (found | codes.INVALID | codes.CONFLICTS) - NEVER_A_LETTER


def test_the_runbook_has_exactly_the_alerts():
    groups = yaml.safe_load((ROOT / "infra/prometheus/alerts.yml").read_text("utf-8"))["groups"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"]}
    assert {entry for entry in ENTRIES if entry[0].isupper()} == alerts


def test_the_runbook_has_exactly_the_codes():
    assert {entry for entry in ENTRIES if entry[0].islower()} == {
        *codes_in_the_source(),
        *advice.FOR_RECORDS,
        *advice.FOR_MESSAGES,
    }


def test_the_overview_has_advice_on_every_cause():
    refused_replays = {"bus_unavailable", "id_taken", "shared_id", "unknown_field", "not_editable"}
    refused_replays |= {"corrected_by_hand", "mixed_currencies"}
    assert codes_in_the_source() - {*advice.FOR_RECORDS, *advice.FOR_MESSAGES} == refused_replays


@pytest.mark.only_on("sqlite")
def test_the_requests_give_what_the_page_says(api):
    reject(400, port="Spore")
    (block,) = code_blocks("docs/console.md", "sh")
    for example in block.split("\n\n"):
        command, _, promised = example.partition("\n# ")
        _, url, _, _, *json = shlex.split(command)
        path = url.removeprefix("$URL")
        reply = api.post(path, json[1].encode()) if json else api.get(path)
        assert reply.status == 200
        assert promised.strip() in reply.content.decode()
