"""Many dead letters at once, and aliases."""

import random
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from django.apps import apps
from django.db import OperationalError, connection

from bunkerflow.contract.events import Channel
from ingestion.models import Correction
from ingestion.monitoring import totals
from ingestion.repair import mending, replaying
from tests.support.letters import current, deliver, letters, replay
from tests.support.trades import submission, trade

SPORE = {"field": "port", "spelling": "Spore", "value": "SGSIN"}


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(mending, "_LETTERS_PER_STEP", 7)


def reject(count, first=0, source="erp", **changes):
    deliver(*(trade(tradeReference=f"T-{n}", **changes) for n in range(first, first + count)), source=source)


def bulk(api, **body):
    data = api.post("/dead-letters/replay", body).data
    return data["matched"], data["resolved"], data["stillFailing"]


def together(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_preview_then_try_ten_then_the_rest(api):
    reject(25, port="Spore")
    reject(2, 25, port="Spore", vesselImo="1")
    reject(3, port="Spore", source="desk")
    body = {"filter": {"sourceSystem": "ERP", "code": "invalid_locode"}, "alias": SPORE}

    preview = api.post("/dead-letters/replay", body | {"dryRun": True}).data
    assert (preview["matched"], preview["resolved"], preview["outcomes"]) == (27, 25, {"Accepted": 25})
    assert [(cause["code"], cause["count"]) for cause in preview["causes"]] == [("invalid_imo", 2)]
    assert api.all("/aliases") == api.all("/events") == api.all("/audit") == []

    assert bulk(api, **body, limit=10) == (10, 10, 0)
    assert set(current(api)) == {f"T-{n}" for n in range(10)}
    assert bulk(api, **body) == (17, 15, 2)
    assert deliver(trade(tradeReference="tomorrow", port=" spore")) == ["Accepted"]
    groups = api.get("/dead-letters/groups").data["items"]
    assert [(each["sourceSystem"], each["field"], each["letters"]) for each in groups] == [
        ("desk", "port", 3),
        ("erp", "vesselImo", 2),
    ]


def test_a_filter_by_value_spares_other_spellings(api):
    reject(2, port="Spore")
    reject(1, 2, port=None, deliveryPort="SPORE")
    reject(2, 3, port="R'dam")

    assert bulk(api, filter={"field": "port", "value": "spore"}, patch={"port": "SGSIN"}) == (3, 3, 0)
    discarded = api.post("/dead-letters/discard", {"filter": {"field": "port"}, "reason": "Test deals."})
    assert discarded.data == {"discarded": 2}


@pytest.mark.parametrize("seed", range(3))
def test_a_dry_run_gives_the_real_numbers_when_letters_share_trades(api, configure, seed):
    configure('[sources.held]\non_change = "hold"')
    choose = random.Random(seed).choice
    for _ in range(6):
        records = [
            submission(
                str(choose(range(6))),
                choose(["desk", "held"]),
                port=choose(["Spore", "Spore", "Spore", "SGSIN"]),
                vesselImo=choose(["9074729", "9074729", "1"]),
                quantityMt=choose("123"),
                sourceVersion=choose([None, None, 1, 2]),
            )
            for _ in range(10)
        ]
        api.post("/ingest/batch", records)
        deliver(trade(sourceRecordId=str(choose(range(6))), port="Spore"), source="desk")
    before = letters(api), api.all("/events")
    body = {"patch": {"port": "SGSIN"}}

    preview = api.post("/dead-letters/replay", body | {"dryRun": True}).data
    assert (letters(api), api.all("/events")) == before
    real = api.post("/dead-letters/replay", body).data

    assert real == preview
    assert real["resolved"] > 7
    assert real["stillFailing"] == len(letters(api, state="open")) > 0


def test_two_operators_and_a_poll_together_replay_each_letter_once(api):
    reject(60, port="Spore")

    def operator():
        return bulk(api, patch={"port": "SGSIN"})

    first, second, _ = together(operator, operator, lambda: [reject(60, port="Spore") for _ in range(3)])

    assert (first[1] + second[1], first[2], second[2]) == (60, 0, 0)
    assert len(api.all("/events")) == len(api.all("/audit")) == len(letters(api, state="resolved")) == 60


def test_a_conflict_that_another_operator_just_met_is_not_applied_unseen(api, configure, monkeypatch):
    configure('[sources.erp]\non_change = "hold"')
    reject(1)
    reject(1, port="Spore", quantityMt="2")
    real = mending.replay_many

    def after_the_other_operator(*arguments, **options):
        real(*arguments, **options)
        return real(*arguments, **options)

    monkeypatch.setattr(mending, "replay_many", after_the_other_operator)

    assert bulk(api, patch={"port": "SGSIN"}) == (1, 0, 1)
    assert current(api) == {"T-0": 1000}


def test_a_run_that_is_cut_short_leaves_the_rest_open(api, monkeypatch):
    reject(20, port="Spore")
    real, steps = replaying.replay, []

    def fail_before_the_second_commit(*arguments):
        steps.append(real(*arguments))
        if len(steps) == 2:
            raise OperationalError("the server has gone")
        return steps[-1]

    monkeypatch.setattr(replaying, "replay", fail_before_the_second_commit)

    assert api.post("/dead-letters/replay", {"patch": {"port": "SGSIN"}}).status == 503
    assert (len(api.all("/events")), len(letters(api, state="open"))) == (7, 13)
    assert bulk(api, patch={"port": "SGSIN"}) == (13, 13, 0)


@pytest.mark.parametrize("name", ["sourceRecordId", "tradeReference"])
def test_a_patch_cannot_merge_many_records_into_one_trade(api, name):
    deliver(*(trade(tradeReference=None, quantityMt=str(n)) for n in (1, 2)))

    assert bulk(api, patch={"tradeReference": "T-1", name: "T-1"}) == (2, 0, 2)


@pytest.mark.parametrize(
    "body", [{"filter": {"source": "x"}}, {"filter": {"value": "x"}}, {"filter": []}, {"limit": 0}, {"dry_run": True}]
)
def test_a_misspelled_request_replays_nothing(api, body):
    reject(1, port="Spore")

    assert api.post("/dead-letters/replay", body | {"patch": {"port": "SGSIN"}}).status == 400
    assert current(api) == {}


def test_an_alias_for_one_source_wins_over_one_for_all(api):
    api.post("/aliases", {"field": "product", "spelling": "380 cst", "value": "ifo 380"})
    api.post("/aliases", {"field": "product", "spelling": "380 cst", "value": "vlsfo", "sourceSystem": "ERP"})

    api.push("1", "desk", product="380CST")
    api.push("2", "erp", product="380CST")

    assert current(api, "product") == {"1": "HSFO", "2": "VLSFO"}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"spelling": "Sing", "value": "Singapore"}, "invalid_locode"),
        ({"field": "product", "value": "coal"}, "unknown_product"),
        ({"spelling": "NLRTM"}, "already_valid"),
        ({"spelling": "S PORE", "value": "NLRTM"}, "alias_exists"),
        ({"spelling": "a\tb"}, "invalid_text"),
        ({"sourceSystem": "no such"}, "invalid_source"),
    ],
)
def test_an_alias_is_checked_when_it_is_saved(api, change, code):
    assert api.post("/aliases", SPORE).data == api.post("/aliases", SPORE).data

    assert api.post("/aliases", SPORE | change).codes == [code]
    assert len(api.all("/aliases")) == len(api.all("/audit")) == 1


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        ("version_conflict", {"sourceVersion": 1}),
        ("different_trade", {"vesselImo": "9321483", "counterparty": "Another"}),
    ],
)
def test_a_conflict_is_left_untouched_unless_the_filter_names_its_code(api, code, changes):
    reject(1, quantityMt="100", sourceVersion=changes.get("sourceVersion"))
    reject(1, quantityMt="9999", **changes)
    before = letters(api)

    assert bulk(api, filter={"sourceSystem": "erp"}, patch={"quantityMt": "5"}) == bulk(api) == (1, 0, 1)
    assert (current(api), letters(api)) == ({"T-0": 100}, before)
    assert bulk(api, filter={"code": code}) == (1, 1, 0)
    assert current(api) == {"T-0": 9999}


@pytest.mark.parametrize("fix", [{"alias": SPORE}, {"patch": {"port": "SGSIN"}}])
def test_a_correction_by_hand_is_not_undone_by_a_later_letter_of_its_trade(api, fix):
    reject(1, port="Spore")
    reject(1, port="Spore", note="sent again")
    first, second = letters(api)
    replay(api, first, patch={"port": "NLRTM"})

    tally = api.post("/dead-letters/replay", fix).data

    assert [cause["code"] for cause in tally["causes"]] == ["corrected_by_hand"]
    assert (current(api, "port"), letters(api, state="open")) == ({"T-0": "NLRTM"}, [second])
    assert replay(api, patch={"port": "SGSIN"}).data["outcome"] == "Amended"


def test_a_correction_outlasts_a_bulk_replay_that_agrees_with_it_and_yields_to_the_source(api):
    reject(1, port="Spore")
    replay(api, patch={"port": "SGSIN"})
    reject(1, port="Spore", quantityMt="2")
    assert bulk(api, patch={"port": "SGSIN"}) == (1, 1, 0)
    reject(1, port="Spore", quantityMt="3")
    assert bulk(api, patch={"port": "NLRTM"}) == (1, 0, 1)

    reject(1, port="DKFRC")
    reject(1, port="Spore", quantityMt="4")
    assert bulk(api, patch={"port": "NLRTM"}) == (1, 1, 0)


def test_an_edit_by_hand_that_met_a_conflict_wins_over_a_bulk_patch(api, configure):
    configure('[sources.erp]\non_change = "hold"')
    reject(1)
    reject(1, port="Spore", quantityMt="2")
    assert replay(api, patch={"port": "NLRTM"}).verdict == "change_held"

    assert bulk(api, filter={"code": "change_held"}, patch={"port": "DKFRC"}) == (1, 1, 0)
    assert current(api, "port") == {"T-0": "NLRTM"}


def test_the_upgrade_finds_the_corrections_that_were_made_by_hand(api):
    reject(3, port="Spore")
    replay(api, letters(api)[0], patch={"port": "NLRTM"})
    bulk(api, patch={"port": "SGSIN"})
    Correction.objects.all().delete()

    import_module("landing.console.migrations.0002_corrections").note_past_corrections(apps, None)

    reject(3, port="Spore", quantityMt="2")
    assert bulk(api, alias=SPORE) == (3, 2, 1)
    assert current(api, "port")["T-0"] == "NLRTM"


def test_an_alias_reaches_no_further_than_its_filter(api):
    reject(1, port="Spore")
    only_erp = {"filter": {"sourceSystem": "erp"}}

    assert api.post("/dead-letters/replay", only_erp | {"alias": SPORE | {"sourceSystem": "desk"}}).status == 400
    assert bulk(api, **only_erp, alias=SPORE) == (1, 1, 0)
    assert deliver(trade(port="Spore"), source="desk") == ["validation_failed"]


def test_one_rate_is_not_given_to_two_currencies(api):
    reject(1, currency="EUR")
    reject(1, 1, currency="SGD")
    rate = {"fxRateToUsd": "1.1"}

    assert api.post("/dead-letters/replay", {"patch": rate}).codes == ["mixed_currencies"]
    assert bulk(api, filter={"field": "currency", "value": "eur"}, patch=rate) == (1, 1, 0)


def test_a_dry_run_keeps_the_count_of_failed_records(api):
    reject(1, port="Spore")
    before = totals.by_channel()["Api", "failed"]
    totals.note_failed(Channel.API, 3)

    for is_dry in (True, False):
        bulk(api, patch={"port": "SGSIN"}, dryRun=is_dry)
        assert totals.by_channel()["Api", "failed"] == before + 3
