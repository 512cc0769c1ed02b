from tests.ingestion.repair.corrections.test_undoing import row, undo
from tests.support.letters import current, deliver


def test_a_removed_alias_shows_its_trades_and_they_are_corrected(api):
    alias = api.post("/aliases", {"field": "port", "spelling": "Rdam", "value": "DEHAM"}).data["id"]
    deliver(row(1, port="r dam"), row(2, port="DEHAM", counterparty="Rdam Oil"), row(3, port="Rdam"))
    deliver(row(3, port="DEHAM", quantityMt="5"))
    api.push("T-4", port="RDAM")
    api.post("/ingest/file?sourceSystem=erp", "\n".join(map(",".join, [row(5), row(5, port="Rdam").values()])).encode())
    api.post("/trades/erp/T-1/correct", {"patch": {"quantityMt": 900}, "reason": "BDN"})

    removed = api.request("DELETE", f"/aliases/{alias}").data
    assert [each["sourceRecordId"] for each in removed["trades"]] == ["T-1", "T-4", "T-5"]
    path, wanted = f"/aliases/{alias}/correct", {"value": "nl rtm", "reason": "Rotterdam"}
    assert api.post(path, wanted | {"value": "Nowhere"}).status == 422
    assert [api.post(path, wanted | {"dryRun": each}).data["tradeCount"] for each in (True, False, False)] == [3, 3, 0]
    assert current(api, "port") == {"T-1": "NLRTM", "T-2": "DEHAM", "T-3": "DEHAM", "T-4": "NLRTM", "T-5": "NLRTM"}
    assert current(api)["T-1"] == 900

    assert deliver(row(1, port="r dam")) == ["Duplicate"]
    api.post("/aliases", {"field": "port", "spelling": "Rdam", "value": "NLRTM"})
    assert deliver(row(1, port="RDAM")) == ["Duplicate"]
    assert undo(api) == (0, 3, [])
    assert api.get(f"/aliases/{alias}/trades").data["tradeCount"] == 3
