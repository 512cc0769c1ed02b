"""Every later version must open what a release has stored. The homes are never edited."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.programs import eventually
from tests.support.site import ROOT

HOMES = sorted((Path(__file__).parent / "homes").iterdir())


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("home", HOMES, ids=lambda home: home.name)
@pytest.mark.first_start
def test_a_released_home_opens_whole_and_carries_on(site, home):
    shutil.copytree(home, site.folder / "data")
    before = site.run_json("reconcile")
    assert (before["accepted"], before["onTheirWay"], before["lake"]["events"]) == (33, 8, 25)

    site.serve()
    api = site.api
    eventually(lambda: len(site.lake_rows()) == 33)
    assert sum(row["totalUsd"] for row in api.get("/trades/summary").data["items"]) == Decimal("10347582.90")

    eventually(lambda: api.metric("bunkerflow_seal_lag_seconds") == 0)
    sealed = site.run_json("audit", "verify")
    assert (sealed["pending"], sealed["treeSize"] > 33) == (0, True)

    first, second = api.get("/trades/desk/D-1").data["revisions"]
    assert ("2026-08-05T23:30:00Z" in str(first), "2026-08-06T00:30:00Z" in str(second)) == (True, True)
    same = {"tradeReference": "D-1", "port": "DKFRC", "quantityMt": 850.5, "priceUsdPerMt": 612.25}
    assert api.push("D-1", **same, tradedAtUtc="2026-08-06T00:30:00Z").verdict == "Duplicate"
    assert api.push("D-1", **same, tradedAtUtc="2026-08-05T23:30:00Z").verdict == "possible_replay"
    assert site.run_json("import_file", ROOT / "samples/inputs/trades.csv", "--source", "broker")["duplicate"] == 5

    [letter] = api.all("/dead-letters", state="open", sourceSystem="erp")
    assert api.post(f"/dead-letters/{letter['id']}/replay", {"patch": {"vesselImo": "9074729"}}).status == 200
    assert [each["status"] for each in api.all("/api/v1/workflows")] == ["Completed"]
    assert api.get("/api/v1/resources/SGSIN-VLSFO").data["consumed"] == Decimal("500.5")
    assert api.request("GET", "/events", headers={"X-Api-Key": (home / "key.txt").read_text().strip()}).status == 200
    assert site.run_json("reconcile")["ok"]
