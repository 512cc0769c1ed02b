from urllib.parse import quote

from bunkerflow.messaging import relay
from bunkerflow.runtime import roles
from landing.trades import search
from tests.support.letters import deliver, replay
from tests.support.trades import trade

STAGES = ["acceptedAt", "publishedAt", "landedAt", "writtenToLakeAt"]


def test_each_revision_shows_its_input_its_changes_and_its_way(api):
    api.push(port="Spore")
    replay(api, patch={"port": "SGSIN"})
    api.push(quantityMt="1200")
    roles.catch_up()
    api.push(status="cancelled")

    trade = api.get("/trades/DESK/1").data
    first, second, third = trade["revisions"]

    assert '"Spore"' in first["raw"]
    assert first["origin"].startswith(f"dead letter {trade['deadLetters'][0]['id']}")
    assert first["changes"] == []
    assert second["changes"] == [
        {"field": "quantityMt", "before": 1000, "after": 1200},
        {"field": "totalUsd", "before": 600000, "after": 720000},
    ]
    assert [second[stage] for stage in STAGES] == sorted(second[stage] for stage in STAGES)
    assert (third["eventType"], third["payload"], third["writtenToLakeAt"]) == ("bunker.trade.cancelled", None, None)


def test_a_revision_that_waits_in_the_outbox_is_shown(api, monkeypatch):
    monkeypatch.setattr(relay, "deliver_now", lambda *_, **__: None)
    event_id = api.push().data["eventId"]

    (revision,) = api.get("/trades/desk/1").data["revisions"]

    assert (revision["eventId"], revision["payload"]["port"]) == (event_id, "SGSIN")
    assert [bool(revision[stage]) for stage in STAGES] == [True, False, False, False]


def test_any_id_can_be_followed_and_an_unknown_one_is_not_found(api):
    api.push("2026/17 ø?#", port="Spore")

    trade = api.get("/trades/desk/" + quote("2026/17 ø?#", safe="")).data

    assert (trade["revisions"], len(trade["deadLetters"])) == ([], 1)
    assert {api.get(f"/trades/{path}").status for path in ("desk/2", "desk/%00", "no%20such/1")} == {404}


def test_a_final_slash_is_part_of_the_id_if_there_is_such_a_trade(api):
    plain, slashed, alone = (api.push(record_id).data["eventId"] for record_id in ("17", "17/", "18"))

    followed = [api.get(f"/trades/desk/{path}").data["revisions"][0]["eventId"] for path in ("17", "17%2F", "18/")]

    assert followed == [plain, slashed, alone]


def test_a_search_by_vessel_leaves_out_no_trade(db):
    deliver(*(trade(tradeReference=f"bad-{n}", port="Spore") for n in range(8)))
    for quantity in "123":
        deliver(*(trade(tradeReference=f"good-{n}", quantityMt=quantity) for n in range(7)))

    pages = [search.Matches(f"IMO {trade()['vesselImo']}")[start : start + 10] for start in (0, 10)]

    assert [len(page) for page in pages] == [10, 5]
    assert len({key for page in pages for key in page}) == 15
