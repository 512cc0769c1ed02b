import csv
import io
from datetime import date
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from tests.landing.deals.desk import OTHER_SHIP, cancelled, invoice, names, note, order


@pytest.fixture
def between_two(desk):
    """A delivery note that is near two deals."""
    desk.tell(order("s"), order("t", tradeReference="T-2"), note("d", tradeReference=None))
    return desk.deals()


def actions(api):
    return [each["action"] for each in api.all("/audit")][::-1]


def test_a_link_holds_through_amendments_until_it_is_withdrawn(desk, api, between_two):
    [unmatched] = api.all("/breaks")
    assert sorted(unmatched["likelyDeals"]) == sorted(each["id"] for each in between_two.values())
    linked = desk.decide("link", between_two["t"], "barge", "d").data
    assert desk.decide("link", between_two["t"], "barge", "d").data == linked
    assert [each["matchedBy"] for each in linked["deal"]["documents"]] == ["operator", "reference"]

    desk.tell(order("t", tradeReference="T-2", vesselImo=OTHER_SHIP))
    assert sorted(desk.deals()) == ["dt", "s"]
    for _ in range(2):
        assert api.request("DELETE", f"/decisions/{linked['decisionId']}").data["withdrawnAtUtc"]
    assert sorted(desk.deals()) == ["ds", "t"]
    assert actions(api) == ["link", "withdraw"]
    assert [each["reason"] for each in api.all("/audit", recordId="d")][1:] == ["The broker confirms it"]


def test_keeping_a_note_out_of_one_deal_leaves_it_the_other(desk, between_two):
    assert names(desk.decide("unlink", between_two["t"], "barge", "d").data["deal"]) == "t"
    assert sorted(desk.deals()) == ["ds", "t"]


def test_the_order_that_names_a_deal_can_be_unlinked_twice(desk):
    desk.tell(order("b", "buy"), order("s"))
    deal = desk.deals()["bs"]
    first, again = (desk.decide("unlink", deal, "desk", "b").data for _ in range(2))
    assert (names(first["deal"]), again, sorted(desk.deals())) == ("s", first, ["b", "s"])


def test_an_unlink_ends_a_link_made_from_the_other_side(desk, between_two):
    deal = desk.decide("link", between_two["s"], "desk", "t").data["deal"]
    desk.decide("unlink", deal, "desk", "s")
    assert sorted(desk.deals()) == ["s", "t"]


def test_what_cannot_be_decided_is_refused(desk, api, between_two):
    assert desk.decide("link", between_two["s"], "barge", "nothing").status == 404
    assert desk.decide("link", {"id": "nothing"}, "barge", "d").status == 404
    assert desk.decide("link", between_two["s"], "desk", "s").error["code"] == "only_order"
    assert api.post(f"/deals/{between_two['s']['id']}/link", {"sourceSystem": "barge"}).status == 400
    assert api.request("DELETE", f"/decisions/{10**30}").status == 404
    assert api.get("/deals/%00").status == api.post("/breaks/%00/accept", {"reason": "x"}).status == 404
    assert actions(api) == []


def test_an_earlier_id_still_finds_the_deal(desk, api):
    desk.tell(order("s"))
    earlier = desk.deals()["s"]["id"]
    desk.tell(order("b", "buy"))
    assert api.get(f"/deals/{earlier}").data == desk.deals()["bs"]
    assert desk.deals()["bs"]["id"] != earlier
    desk.tell(cancelled("s"))
    assert api.get(f"/deals/{earlier}").status == 404


def test_an_accepted_break_stays_closed_until_its_figures_change(desk, api):
    desk.tell(order("s"), note("d", quantityMt=900))
    [short] = api.all("/breaks")
    assert (short["expected"], short["found"], short["usdAtStake"]) == (1000, 900, 61_200)
    assert api.post(f"/breaks/{short['id']}/accept", {"reason": " "}).status == 400
    for _ in range(2):
        assert api.post(f"/breaks/{short['id']}/accept", {"reason": "Tanks were full"}).data["state"] == "accepted"
    desk.tell(order("b", "buy"), invoice("i", quantityMt=900))
    assert (desk.deals()["bdis"]["breaks"], desk.breaks("accepted")) == ([], [("quantity_differs", "ds")])
    desk.tell(note("d", quantityMt=800), invoice("i", quantityMt=800))
    assert (desk.breaks(), actions(api)) == ([("quantity_differs", "ds")], ["accept"])
    api.post(f"/breaks/{short['id']}/accept", {"reason": "Still full"})
    assert api.post(f"/breaks/{short['id']}/reopen").data["state"] == "open"
    assert [each["reason"] for each in api.all("/audit", recordId="d")][1:] == ["Still full", "Tanks were full"]


def test_a_note_with_a_mistyped_ship_points_to_the_deal_with_its_reference(desk, api):
    desk.tell(order("s"), note("d", vesselImo=OTHER_SHIP))
    [found] = api.all("/breaks", code="no_order")
    assert (found["likelyDeals"], found["usdAtStake"]) == ([desk.deals()["s"]["id"]], 600_000)


def test_suppliers_share_a_deal_to_the_cent_and_spellings_merge(desk, api):
    purchases = [order(name[0], "buy", counterparty=name, quantityMt=100) for name in ("Alfa", "Bravo", "Charlie")]
    desk.tell(order("s", quantityMt=300, priceUsdPerMt=612.0001), note("d", quantityMt=301), *purchases)
    [whole], parts = desk.summary(by="stage")["items"], desk.summary(by="supplier,month")["items"]
    assert {(each["month"], each["deals"]) for each in parts} == {("2026-08", 1)}
    assert sorted(each["totalMt"] for each in parts) == list(map(Decimal, ["100.333", "100.333", "100.334"]))
    for figure in ("totalMt", "valueUsd", "marginUsd"):
        assert sum(each[figure] for each in parts) == whole[figure]

    alias = api.post("/counterparty-aliases", {"spelling": "BRAVO.", "name": "Alfa"}).data
    assert [(each["supplier"], each["deals"]) for each in desk.summary(by="supplier")["items"]] == [
        ("Alfa", 1),
        ("Charlie", 1),
    ]
    assert desk.deals(counterparty="bravo")["ABCds"]["buy"]["counterparties"] == ["Alfa", "Charlie"]
    assert api.post("/counterparty-aliases", {"spelling": "Alfa", "name": "Bravo"}).error["code"] == "circular_alias"
    api.post("/counterparty-aliases", {"spelling": "Alfa", "name": "Delta"})
    assert desk.deals()["ABCds"]["buy"]["counterparties"] == ["Delta", "Charlie"]
    api.request("DELETE", f"/counterparty-aliases/{alias['id']}")
    assert desk.deals()["ABCds"]["buy"]["counterparties"] == ["Delta", "Bravo", "Charlie"]
    assert len(api.all("/trades", counterparty="Alfa")) == 1


def test_filters_and_pages(desk, api):
    far = {"vesselImo": OTHER_SHIP, "port": "NLRTM", "product": "MGO", "deliveryDate": "2026-09-01"}
    desk.tell(order("s"), note("d"), order("b", "buy", tradeReference="P/2", **far))
    for filters in [
        *({"reference": "p 2"}, {"vesselImo": f"IMO {OTHER_SHIP}"}, {"port": "nl rtm"}, {"product": "mgo"}),
        *({"counterparty": "SKAGEN MARINE FUELS"}, {"stage": "ordered"}, {"from": "2026-09-01", "to": "2026-09-01"}),
        {"from": "2026-09-01T00:00:00Z", "to": "2026-09-01T23:59:59+08:00"},
    ]:
        assert list(desk.deals(**filters)) == ["b"]
        assert desk.summary(by="customer", **filters)["items"] == [
            {"customer": None, "deals": 1, "totalMt": 1000, "valueUsd": 600_000, "marginUsd": None}
        ]
    assert desk.deals(counterparty="-") == desk.deals(reference="-") == {}
    first = api.get("/deals", limit=1).data
    assert [names(each) for each in first["items"] + api.get("/deals", after=first["next"]).data["items"]] == [
        "b",
        "ds",
    ]


def test_breaks_are_paged_by_the_dollars_at_stake(desk, api):
    desk.tell(*(invoice(name, quantityMt=tonnes) for name, tonnes in [("i", 0.111), ("j", 30), ("k", 0.111)]))
    seen, after = [], {}
    for _ in range(3):
        page = api.get("/breaks", limit=1, **after).data
        seen, after = [*seen, *map(names, page["items"])], {"after": page["next"]}
    assert (seen[0], sorted(seen), after) == ("j", ["i", "j", "k"], {"after": None})


@pytest.mark.parametrize(
    "path",
    ["/deals?ship=1", "/deals?from=2026-09-02&to=2026-09-01", "/deals/summary?by=colour", "/breaks?state=closed"],
)
def test_a_wrong_parameter_is_refused(api, path):
    assert api.get(path).status == 400


def test_keys_need_their_scope_and_every_source(api, command):
    def status(method, path, *options):
        key = command("keys", "create", f"key-{len(api.all('/audit'))}", *options, "--json").json["key"]
        return api.request(method, path, headers={"X-Api-Key": key}).status

    assert status("GET", "/deals", "--scope", "read") == 200
    assert status("DELETE", "/decisions/1", "--scope", "read") == 403
    for path in ("/deals", "/deals/summary", "/breaks", "/decisions"):
        assert status("GET", path, "--scope", "read", "--source", "desk") == 403


@pytest.mark.parametrize("name", ["=1+1", "<r>a & b</r>", "0012"])
def test_downloads_have_numbers_and_dates_and_keep_text_as_text(desk, api, name):
    desk.tell(order("s", counterparty=name), order("b", "buy", priceUsdPerMt=620))
    book = CalamineWorkbook.from_filelike(io.BytesIO(api.get("/deals", format="xlsx").content))
    cells = dict(zip(*book.get_sheet_by_index(0).to_python(), strict=True))
    assert [cells[column] for column in ("date", "vesselImo", "marginUsd", "sellCounterparties")] == [
        *(date(2026, 8, 8), "9074729", -8000, name)
    ]
    [row] = csv.DictReader(io.StringIO(api.get("/deals", format="csv").content.decode("utf-8-sig")))
    assert (row["marginUsd"], row["sellCounterparties"]) == ("-8000.00", name.replace("=", "'="))
