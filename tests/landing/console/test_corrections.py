from tests.ingestion.repair.corrections.test_undoing import latest, row, upload
from tests.landing.console.support import Console
from tests.support.letters import current, deliver
from tests.support.trades import trade

CORRECT = "trades/correct/?source=erp&id=T-1"


def test_a_trade_is_corrected_as_previewed_and_only_once(api, operator):
    deliver(trade())
    form = trade(quantityMt="900") | {"revision": 1, "reason": "<b>BDN</b>"}
    preview = operator.post(CORRECT, **form, step="preview")
    assert "quantityMt 1000 900" in preview.text
    form |= {"step": "apply", "previewed": preview.input("previewed")}
    assert "quantityMt 1000 90 " in operator.post(CORRECT, **form | {"quantityMt": "90"}).text
    assert current(api) == {"T-1": 1000}
    for _ in range(2):
        page = operator.post(CORRECT, **form)
    assert (current(api), len(api.all("/events"))) == ({"T-1": 900}, 2)
    assert "<b>BDN" not in page.html
    assert "has changed since" in operator.post(CORRECT, **form | {"quantityMt": "90"}).text


def test_an_import_is_previewed_and_undone(api, operator):
    upload(api, row(1))
    address = operator.get("ingestion/import/").link("Undo…")
    assert "Preview: 1 cancelled" in operator.get(address).text
    assert "required" in operator.post(address, reason="").text
    assert Console("vera", "Viewer").post(address, reason="No").status == 403
    assert "Done: 1 cancelled" in operator.post(address, reason="Wrong file").text
    assert (current(api), latest(api)["undoneBy"]) == ({}, "operator")


def test_changing_an_alias_offers_to_correct_its_trades(api, operator):
    alias = {"field": "port", "spelling": "Rdam", "value": "DEHAM"}
    id = api.post("/aliases", alias).data["id"]
    deliver(row(1, port="Rdam"))
    address = operator.post(f"ingestion/alias/{id}/change/", **alias | {"value": "NLRTM"}).link("Correct them")
    assert "T-1 DEHAM" in operator.get(address).text
    form = {"value": "NLRTM", "reason": "Rotterdam"}
    operator.post(address, **form, step="apply", previewed=operator.post(address, **form).input("previewed"))
    assert current(api, "port") == {"T-1": "NLRTM"}
    assert operator.post(f"ingestion/alias/{id}/delete/", post="yes").link("Correct them") == address
