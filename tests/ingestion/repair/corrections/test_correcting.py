import json
from decimal import Decimal
from functools import partial
from urllib.parse import quote

import pytest
from django.db import connection

from bunkerflow.web.keys import named
from bunkerflow.web.models import ApiKey
from tests.support.letters import current, deliver, letters, replay
from tests.support.orders import race
from tests.support.trades import trade


def correct(api, record_id="T-1", source="erp", headers=None, **body):
    return api.post(f"/trades/{source}/{quote(record_id)}/correct", {"reason": "See the BDN"} | body, headers)


def test_a_correction_is_a_revision_that_shows_who_and_why(api, command):
    deliver(trade())
    preview = correct(api, patch={"quantity": 850.5}, dryRun=True).data
    assert current(api) == {"T-1": 1000}
    done = correct(api, patch={"quantity": 850.5}).data
    assert done == preview
    assert (done["outcome"], done["revision"]) == ("Amended", 2)
    assert current(api, "totalUsd") == {"T-1": 510300}
    first, second = api.get("/trades/erp/T-1").data["revisions"]
    assert (first["reason"], second["reason"], second["eventId"]) == (None, "See the BDN", done["eventId"])
    (act,) = api.all("/audit", recordId="T-1")
    assert (act["actor"], act["before"]["quantityMt"], act["after"]["quantityMt"]) == (second["by"], 1000, 850.5)
    assert command("reconcile")[0] == 0


@pytest.mark.parametrize("version", [None, "5"])
@pytest.mark.parametrize(("change", "left"), [({"patch": {"quantityMt": 900}}, {"T-1": 900}), ({"cancel": True}, {})])
def test_it_survives_the_unchanged_record_and_yields_to_a_change(api, command, change, left, version):
    deliver(trade(sourceVersion=version))
    correct(api, patch={"priceUsdPerMt": 610})
    correct(api, **change)
    command("prune", "--days", 0)
    assert deliver(trade(sourceVersion=version), trade(sourceVersion=version and "6")) == ["Duplicate"] * 2
    assert api.push("T-1", "erp", quantityMt="1000.0", sourceVersion=version and "6").verdict == "Duplicate"
    assert (current(api), letters(api)) == (left, [])
    assert deliver(trade(quantityMt="700", sourceVersion=version and "7")) == ["Amended"]
    assert current(api) == {"T-1": 700}


def test_once_the_source_agrees_a_change_back_is_news(api):
    deliver(trade())
    correct(api, patch={"quantityMt": 900})
    assert deliver(trade(quantityMt="900")) + deliver(trade()) == ["Duplicate", "Amended"]


def test_a_repair_holds_under_a_later_correction(api):
    deliver(trade(vesselImo="9074720"))
    replay(api, patch={"vesselImo": "9074729"})
    correct(api, patch={"quantityMt": 900})
    assert deliver(trade(vesselImo="9074720")) == ["Duplicate"]
    assert (current(api), letters(api, state="open")) == ({"T-1": 900}, [])


@pytest.mark.parametrize(
    ("body", "status", "codes"),
    [
        ({"patch": {"quantityMt": 0, "vesselImo": "1"}}, 422, ["invalid_imo", "out_of_range"]),
        ({"patch": {"quantityMt": 5, "colour": "red"}}, 422, ["unknown_field"]),
        ({"patch": {"sourceRecordId": "2"}}, 422, ["unknown_field"]),
        ({"patch": {"quantityMt": 5, "qty": 6}}, 422, ["repeated_name"]),
        ({"patch": {"fxRateToUsd": 1.1}}, 422, ["required"]),
        ({"patch": {"port": None}}, 422, ["required"]),
        ({"patch": {"Price (€)": 500}}, 422, ["unknown_field"]),
        ({"patch": {"quantityMt": 5}, "revision": 2}, 409, []),
        ({"patch": {"quantityMt": 5}, "cancel": True}, 400, ["invalid"]),
        ({"patch": {}}, 400, ["invalid"]),
        ({"cancel": True, "reason": " "}, 400, ["blank"]),
        ({"cancel": True, "record_id": "T-2"}, 404, []),
    ],
)
def test_what_is_refused_changes_nothing(api, body, status, codes):
    deliver(trade())
    reply = correct(api, **body)
    assert (reply.status, reply.codes) == (status, codes)
    assert (len(api.all("/events")), letters(api)) == (1, [])


def test_a_patch_that_changes_nothing_is_a_duplicate(api):
    deliver(trade())
    assert correct(api, patch={"port": "sg sin"}).verdict == "Duplicate"
    assert api.all("/audit", recordId="T-1") == []


def test_a_cancelled_trade_comes_back_only_by_its_status(api):
    deliver(trade())
    assert [correct(api, cancel=True).verdict for _ in range(2)] == ["Cancelled", "Duplicate"]
    assert correct(api, patch={"quantityMt": 5}).verdict == "trade_cancelled"
    assert correct(api, patch={"status": "confirmed"}).verdict == "Amended"
    assert current(api) == {"T-1": 1000}


@pytest.mark.parametrize("record_id", ["2026/08/1", "a/correct", "a/", "50% ?#æ"])
def test_any_id_can_be_named(api, record_id):
    api.push(record_id, "erp")
    assert correct(api, record_id, cancel=True).verdict == "Cancelled"
    assert len(api.get(f"/trades/erp/{quote(record_id)}").data["revisions"]) == 2


def test_the_source_s_conversions_are_not_applied_again(api, configure):
    configure('[sources.erp]\ndecimal = ","\nfields = { quantityMt = "Menge" }\ndefaults = { unit = "kg" }')
    deliver(trade(quantityMt=None, Menge="850500"))
    correct(api, patch={"price": "612,25"})
    assert current(api) == {"T-1": Decimal("850.5")}
    correct(api, patch={"Menge": 900})
    assert current(api, "totalUsd") == {"T-1": 551025}


INVOICE = {"side": "buy", "invoiceNumber": "I-1"}


@pytest.mark.parametrize(
    ("document", "sent", "patch", "changed"),
    [
        ("order", {"side": "sell", "customer": "Nord"}, {"eta": "2026-08-09"}, {"deliveryDate": "2026-08-09"}),
        (
            "order",
            {"side": "buy", "quantityMt": "800-1000", "currency": "EUR", "fxRateToUsd": "1.1"},
            {"quantityMaxMt": 1200},
            {"quantityMaxMt": 1200, "quantityMt": 1000, "totalUsd": 660000},
        ),
        ("delivery", {"priceUsdPerMt": None, "bdnNumber": "B1"}, {"quantityMt": 990}, {"quantityMt": 990}),
        ("invoice", INVOICE, {"price": 500}, {"priceUsdPerMt": 500, "totalUsd": 500000, "amountUsd": 500000}),
        (
            "invoice",
            INVOICE | {"priceUsdPerMt": "-5"},
            {"quantityMt": 10},
            {"quantityMt": 10, "totalUsd": 50, "amountUsd": -50},
        ),
        ("invoice", INVOICE | {"quantityMt": "-10"}, {"invoiceNumber": "I-2"}, {"invoiceNumber": "I-2"}),
        (
            "invoice",
            INVOICE | {"quantityMt": None, "priceUsdPerMt": None, "product": "Barging", "amount": "900"},
            {"amountUsd": 950},
            {"amountUsd": 950},
        ),
    ],
)
def test_a_document_changes_only_in_what_follows_from_the_patch(api, configure, document, sent, patch, changed):
    configure(f'[sources.erp]\ndocument = "{document}"')
    assert api.push("T-1", "erp", **sent).verdict == "Accepted"
    assert {each["field"]: each["after"] for each in correct(api, patch=patch).data["changes"]} == changed
    assert api.push("T-1", "erp", **sent).verdict == "Duplicate"


EURO = {"currency": "EUR", "fxRateToUsd": "1.1"}
FEE = INVOICE | {"quantityMt": None, "priceUsdPerMt": None, "product": "Barging", "amount": "1000"}
NEW_RATE = {"currency": "EUR", "fxRateToUsd": 1.12}


@pytest.mark.parametrize(
    ("document", "sent", "patch", "right"),
    [
        ("", {}, {"unit": "kg"}, {"quantityMt": 1}),
        ("", {}, EURO, {"priceUsdPerMt": 660}),
        ("", {"unit": "kg"}, {"unit": "MT"}, {"quantityMt": 1000}),
        ("", {"unit": "kg"}, {"unit": "kg"}, {"quantityMt": 1}),
        ("", EURO, NEW_RATE, {"priceUsdPerMt": 672}),
        ("", EURO, {"fxRateToUsd": "1.12"}, {"priceUsdPerMt": 672}),
        ("", EURO, {"currency": "USD"}, {"priceUsdPerMt": 600}),
        ("", EURO, NEW_RATE | {"price": 500}, {"priceUsdPerMt": 560}),
        ("delivery", {"unit": "m3", "density": "0.95"}, {"unit": "m3", "density": 0.98}, {"quantityMt": "978.9"}),
        (
            "order",
            {"side": "buy", "quantityMt": "8000-9000"},
            {"unit": "kg"},
            {"quantityMinMt": 8, "quantityMt": "8.5"},
        ),
        ("invoice", INVOICE | EURO, NEW_RATE, {"priceUsdPerMt": 672, "amountUsd": 672000, "priceInCurrency": 600}),
        ("invoice", INVOICE | EURO | {"amount": "601000"}, NEW_RATE | {"price": 500}, {"amountUsd": 673120}),
        ("invoice", INVOICE | EURO, NEW_RATE | {"amountUsd": 1000}, {"priceUsdPerMt": 672, "amountUsd": 1120}),
        ("invoice", INVOICE | {"amount": "600000"}, {"unit": "kg"}, {"quantityMt": 1, "amountUsd": 600}),
        ("invoice", FEE | EURO, NEW_RATE, {"amountUsd": 1120}),
        (
            "invoice",
            INVOICE
            | {"quantityMt": "987.654", "priceUsdPerMt": "612.35", "amount": "604789.93"}
            | EURO
            | {"fxRateToUsd": "1.08735"},
            {"quantityMt": 400},
            {"amountUsd": "266335.52"},
        ),
        ("invoice", INVOICE | {"invoiceType": "credit"}, {"invoiceType": "RE"}, {"amountUsd": 600000}),
        ("invoice", INVOICE | {"invoiceType": "credit"}, {"quantityMt": 10}, {"amountUsd": -6000}),
        ("invoice", INVOICE, {"invoiceType": "credit"}, {"amountUsd": -600000}),
        ("delivery", {"product": "RMG 380", "sulphur": "4.7"}, {"sulphur": 0.47}, {"product": "VLSFO"}),
        ("delivery", {"product": "VLSFO", "sulphur": "0.47"}, {"sulphur": 0.6}, {"product": "VLSFO"}),
    ],
)
def test_what_is_read_beside_a_patched_field_follows_it_once(api, command, configure, document, sent, patch, right):
    configure(f'[sources.erp]\ndocument = "{document}"' if document else "")
    assert api.push("T-1", "erp", **sent).verdict == "Accepted"

    assert correct(api, patch=patch).status == 200

    payload = api.all("/trades")[0]["payload"]
    assert {name: str(payload[name]) for name in right} == {name: str(value) for name, value in right.items()}
    assert correct(api, patch=patch).verdict == "Duplicate"
    assert command("reconcile").status == 0


def test_a_grade_follows_each_new_sulphur_content_of_a_mended_record(api, configure):
    configure('[sources.erp]\ndocument = "delivery"')
    deliver(trade(sourceRecordId="T-1", product="RMG 380", sulphur="0.47", vesselImo="9074720"))
    replay(api, patch={"vesselImo": "9074729"})
    for sulphur, grade in [(2.5, "HSFO"), (0.45, "VLSFO"), (0.1, "ULSFO")]:
        correct(api, patch={"sulphur": sulphur})
        assert current(api, "product") == {"T-1": grade}


def test_a_rate_on_the_command_line_is_not_read_with_the_source_s_mark(api, command, configure):
    configure('[sources.erp]\ndecimal = ","')
    deliver(trade(currency="EUR", fxRateToUsd="1,1"))
    assert command("correct", "erp", "T-1", "--reason", "The day's rate", "--set", "fxRateToUsd=1.125").status == 0
    assert current(api, "priceUsdPerMt") == {"T-1": 675}


def test_an_amount_that_its_record_no_longer_gives_must_come_with_its_new_measure(api):
    deliver(trade(**EURO))
    correct(api, patch={"price": 700})

    refusal = correct(api, patch=NEW_RATE)

    assert (refusal.status, refusal.codes, current(api, "priceUsdPerMt")) == (422, ["required"], {"T-1": 700})
    assert correct(api, patch=NEW_RATE | {"price": 500}).verdict == "Amended"


def test_a_key_needs_the_scope_and_the_source(api):
    api.post("/ingest/file?sourceSystem=erp", [trade()])
    (run,) = api.all("/imports")
    for name, scopes, sources in ("a", ["read", "ingest"], []), ("b", ["operate"], ["desk"]):
        secret = named.create(ApiKey(name=name, scopes=scopes, sources=sources), "a test")
        assert api.post(f"/imports/{run['id']}/undo", {"reason": "No"}, {"X-Api-Key": secret}).status == 403
        assert correct(api, headers={"X-Api-Key": secret}, cancel=True).status == 403


def test_corrections_at_once_both_count(api):
    def send(patch):
        try:
            return correct(api, patch=patch).data["revision"]
        finally:
            connection.close()

    deliver(trade())
    assert sorted(race([partial(send, {"quantityMt": 900}), partial(send, {"price": 500})])) == [2, 3]
    assert current(api, "totalUsd") == {"T-1": 450000}


def test_the_command(api, command):
    deliver(trade())
    arguments = "correct", "erp", "T-1", "--reason", "See the BDN", "--set"
    assert "quantityMt: 1000 -> 850.5" in command(*arguments, "quantityMt=850.5", "--dry-run")[1]
    assert "normalization_failed" in command(*arguments, "quantityMt=1,250")[2]
    assert json.loads(command(*arguments, "quantityMt=850.5", "--json")[1])["revision"] == 2
