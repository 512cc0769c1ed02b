"""The stored deals follow the trades, the decisions and the configuration, whatever happens on the way."""

import random
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from django.db import connection
from django.utils import timezone

from bunkerflow.messaging.models import OutboxEntry
from landing import queries as trades
from landing.deals.matching.documents import Decision
from landing.deals.matching.matcher import match
from landing.deals.models import Basis, Break, CounterpartyAlias, Deal, FiledDocument, Placement, Share
from landing.deals.models import Decision as StoredDecision
from landing.deals.operating import acts
from landing.deals.refusals import Refused
from landing.deals.upkeep import basis, checks, dataset, filing, following, lanes, tally
from landing.lake import storage
from landing.models import LandedEvent, Landing
from tests.landing.deals.conftest import CONFIG
from tests.landing.deals.desk import OTHER_SHIP, SHIP, cancelled, fee, invoice, note, order

NARROW = CONFIG + "window_days = 1\n"


class Killed(Exception):
    pass


def any_document(dice):
    name, side = str(dice.randrange(9)), dice.choice(["buy", "sell"])
    reference = {"tradeReference": dice.choice(["A", "a.", "B", "C", "D", "E", "F"])}
    fuel = reference | {
        "vesselImo": dice.choice([SHIP, OTHER_SHIP]),
        "product": dice.choice(["VLSFO", "MGO", "LSMGO"]),
        "port": dice.choice(["SGSIN", "SGSIN", "NLRTM"]),
        "quantityMt": dice.choice([500, 988, 1000]),
        "deliveryDate": f"2026-08-{dice.randrange(1, 29):02}",
    }
    bdn = {"bdnNumber": dice.choice([None, None, "1", "2"])}
    return dice.choice(
        [
            *[order(name, side, dice.choice(["desk", "broker"]), **fuel)] * 3,
            note(name, dice.choice(["barge", "supplier"]), **fuel, **bdn),
            invoice(name, side, **fuel, **bdn, invoiceType=dice.choice([None, None, "credit"])),
            fee(name, side, **reference),
            cancelled(name, dice.choice(["desk", "broker", "barge", "erp"])),
        ]
    )


def decide_anything(dice):
    deals, keys = list(Deal.objects.order_by("id")), sorted(each.key for each in current_documents())
    if (made := list(StoredDecision.objects.order_by("id"))) and dice.random() < 0.3:
        acts.withdraw(dice.choice(made).pk, "a test")
    elif deals and keys:
        with suppress(Refused):
            dice.choice([acts.link, acts.unlink])(dice.choice(deals), dice.choice(keys), "a reason", "a test")


def step_until_killed(statements):
    """Fails one write of a round, but none of the lease's, since a dead holder's would take seconds to run out."""

    def fail(execute, sql, *arguments):
        nonlocal statements
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and "lease" not in sql and (statements := statements - 1) < 0:
            raise Killed
        return execute(sql, *arguments)

    with suppress(Killed), connection.execute_wrapper(fail):
        following.FOLLOWER.step()


def current_documents():
    return [lanes.unpack(each.content) for each in filing.read(trades.current_trades({}), basis.in_force())]


@pytest.mark.parametrize("seed", range(3))
def test_any_history_ends_in_the_deals_of_one_fresh_match(desk, api, configure, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(lanes, "DOCUMENTS_AT_A_TIME", 4)
    for _ in range(4):
        for _ in range(8):
            told = api.post("/ingest/batch", [any_document(dice) for _ in range(3)]).data
            assert not told["rejected"], told
            # A landing that commits late is followed after later ones.
            late = Landing.objects.filter(id=Landing.objects.latest("id").pk if dice.random() < 0.2 else 0)
            late.filter(matched_at=None).update(matched_at=timezone.now())
            step_until_killed(dice.randrange(30))
            if dice.random() < 0.4:
                decide_anything(dice)
            if (decided := StoredDecision.objects.order_by("id").last()) and dice.random() < 0.2:
                source, record_id = dice.choice([decided.key, *decided.other_keys])
                api.post("/ingest", cancelled(record_id, source))
            if late.exists():
                desk.tell(any_document(dice))
                late.update(matched_at=None)
        configure(dice.choice([CONFIG, CONFIG, NARROW]))
        following.catch_up()

        documents, in_force = current_documents(), StoredDecision.objects.filter(withdrawn_at=None).order_by("id")
        decisions = [Decision(each.key, each.other_keys, each.links) for each in in_force]
        fresh = match(dice.sample(documents, len(documents)), basis.in_force().settings(), decisions)
        stored, breaks = [each.record for each in Deal.objects.all()], [each.record for each in Break.objects.all()]
        assert sorted(([each.key for each in deal.documents], deal.value_usd, deal.margin_usd) for deal in stored) == [
            *sorted(([each.key for each in deal.documents], deal.value_usd, deal.margin_usd) for deal in fresh.deals)
        ]
        assert sorted((each.code, each.documents[0].key, each.usd_at_stake) for each in breaks) == [
            *sorted((each.code, each.documents[0].key, each.usd_at_stake) for each in fresh.breaks)
        ]
        everywhere = [*stored, *(each for each in breaks if not each.deal_id)]
        assert sorted(each.key for it in everywhere for each in it.documents) == sorted(each.key for each in documents)
        assert (tally.drift(), list(checks.findings()), following.pending()) == ((0, 0), [], 0)


@pytest.mark.parametrize("stranger", [note("x", vesselImo=OTHER_SHIP), fee("x", "sell", tradeReference="Another")])
@pytest.mark.parametrize("gone", ["x", "s"])
def test_cancelling_either_end_of_a_link_reaches_the_other_s_lane(desk, stranger, gone):
    desk.tell(order("s"), stranger)
    desk.decide("link", desk.deals()["s"], stranger["sourceSystem"], "x")
    assert list(desk.deals()) == ["sx"]

    desk.tell(cancelled(gone, "desk" if gone == "s" else stranger["sourceSystem"]))

    assert (list(desk.deals()), desk.summary()["unmatched"]["documents"]) == ((["s"], 0) if gone == "x" else ([], 1))
    assert list(checks.findings()) == []


def test_only_the_lane_that_changed_is_matched(desk, monkeypatch):
    desk.tell(order("s"), order("t", vesselImo=OTHER_SHIP))
    given = []
    monkeypatch.setattr("landing.deals.upkeep.results.match", lambda *call: given.extend(call[0]) or match(*call))
    desk.tell(note("d"))
    assert sorted(each.key[1] for each in given) == ["d", "s"]


def test_pending_counts_all_that_the_deals_do_not_show(desk, api, configure):
    api.post("/ingest/batch", [order("s"), note("d", tradeReference=None, deliveryDate="2026-08-11")])
    assert desk.summary()["pending"] > 0 < api.metric("bunkerflow_deals_pending")
    following.catch_up()
    assert (desk.summary()["pending"], list(desk.deals())) == (0, ["ds"])
    configure(NARROW)
    assert desk.summary()["pending"] > 0
    following.catch_up()
    assert (desk.summary()["pending"], list(desk.deals())) == (0, ["s"])
    assert api.metric('bunkerflow_open_breaks{code="no_order"}') == 1
    OutboxEntry.objects.update(published_at=None)
    assert desk.summary()["pending"] == 2


def test_a_running_matcher_keeps_its_configuration_in_force(desk, configure, monkeypatch):
    desk.tell(order("s"), note("d", tradeReference=None, deliveryDate="2026-08-11"))
    [running], [newcomer] = following.workers(), following.workers()
    running.step()
    configure('[sources.barge]\ndocument = "delivery"\n[deals]\noverdue_days = 36500')
    assert (basis.is_ours(), basis.includes_ours()) == (False, True)
    configure(NARROW)
    assert not basis.includes_ours()
    assert (newcomer.step(), following.catch_up(within_seconds=0), list(desk.deals())) == (False, True, ["ds"])
    assert following.pending() == 0
    # To a process that has started since its last sign of life, it may be dead.
    monkeypatch.setattr(basis, "_LOADED_AT", time.monotonic() + 1)
    assert (following.pending(), following.catch_up(within_seconds=0)) == (1, False)
    Basis.objects.update(kept_until=timezone.now() - timedelta(seconds=1))
    while newcomer.step():
        pass
    assert (list(desk.deals()), following.pending()) == (["s"], 0)


def test_trades_from_before_a_source_declared_its_kind(desk, api, configure):
    configure("")
    api.push("s", "desk")
    api.push("i", "erp")
    following.catch_up()
    assert desk.deals()["is"]["stage"] == "ordered"
    configure('[sources.erp]\ndocument = "invoice"\nid = "No"')
    following.catch_up()
    assert desk.breaks() == [("no_side", "i"), ("not_invoiced", "s")]
    configure('[sources.erp]\ndocument = "invoice"\nid = "No"\ndefaults = { side = "buy" }')
    following.catch_up()
    assert desk.deals()["is"]["stage"] == "invoiced"


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Deal.objects.update(value_usd=1),
        lambda: Deal.objects.all().delete(),
        lambda: Deal.objects.update(customer="Another"),
        lambda: Share.objects.update(customer="Another"),
        lambda: Placement.objects.all().delete(),
        lambda: Break.objects.all().delete(),
        lambda: FiledDocument.objects.all().delete(),
        lambda: FiledDocument.objects.update(content=b"rubbish"),
        lambda: FiledDocument.objects.create(id="stranger", revision=1),
    ],
)
def test_reconcile_finds_damaged_deals_and_repair_matches_again(desk, command, damage):
    desk.tell(order("s"), order("t", counterparty="Second"), note("d"), note("e", vesselImo=OTHER_SHIP))
    before = desk.deals(), desk.breaks(), desk.summary(by="customer")
    assert command("reconcile").status == 0
    damage()
    assert any(tally.drift())  # so it is found among any number of deals
    assert command("reconcile").status == 1
    assert command("reconcile", "--repair").status == 0
    assert (desk.deals(), desk.breaks(), desk.summary(by="customer")) == before


def test_reconcile_goes_by_the_configuration_that_made_the_deals(desk, command, configure):
    desk.tell(order("s"), note("d", tradeReference=None, deliveryDate="2026-08-11"))
    configure(NARROW)
    assert command("reconcile").status == 0
    Deal.objects.update(value_usd=1)
    assert command("reconcile").status == 1


def test_among_many_deals_the_tally_shows_what_was_touched_and_is_set_right(desk, api, monkeypatch):
    desk.tell(order("s"), order("t", vesselImo=OTHER_SHIP), order("u", product="MGO"))
    monkeypatch.setattr(checks, "_FEW_DOCUMENTS", 0)
    monkeypatch.setattr(lanes, "DOCUMENTS_AT_A_TIME", 1)
    Basis.objects.update(checksum=7)  # as after a move to another database
    assert (list(checks.findings()), tally.drift()) == ([], (0, 0))
    alias = CounterpartyAlias.objects.create(key="nordicbulk", spelling="Nordic Bulk", name="Another")
    assert len(list(checks.findings())) == 3
    alias.delete()
    api.post("/ingest", note("d"))
    Landing.objects.filter(matched_at=None).update(matched_at=timezone.now())
    assert ["does not have revision 1" in each.message for each in checks.findings()] == [True]


def test_a_repair_of_the_query_store_reaches_the_deals(desk, api, command):
    api.post("/ingest", order("s"))
    LandedEvent.objects.update(quantity_mt=7)
    following.catch_up()
    assert command("reconcile", "--repair").status == 0
    following.catch_up()
    assert desk.deals()["s"]["quantityMt"] == 1000


def test_the_command_catches_up_and_the_dataset_follows(desk, api, command):
    def in_dataset():
        paths = Path(storage.location_beside(dataset.NAME)).glob("*/*.parquet")
        return [(path.parent.name, row["ValueUsd"]) for path in paths for row in pq.read_table(path).to_pylist()]

    api.post("/ingest", order("s"))
    assert command("deals", "--by", "month,customer", "--json").json == desk.summary(by="month,customer")
    assert in_dataset() == [("dt=2026-08-08", 612_000)]
    api.post("/ingest", note("d", quantityMt=988, deliveryDate="2026-08-09"))
    assert "worth USD 604,656.00" in command("deals", "--from", "2026-08-09").output
    assert in_dataset() == [("dt=2026-08-09", 604_656)]
    assert "Give any of port" in command("deals", "--by", "colour").error


def test_reconcile_finds_a_dataset_that_is_not_the_deals_and_repair_writes_it_anew(desk, command):
    desk.tell(order("s"), order("b", "buy"), order("t", vesselImo=OTHER_SHIP))
    dataset.catch_up()
    [path] = Path(storage.location_beside(dataset.NAME)).glob("*/*.parquet")
    written = path.read_bytes()
    assert command("reconcile").status == 0
    for damage in (
        path.unlink,
        lambda: path.write_bytes(written[:-9]),
        lambda: pq.write_table(pq.ParquetFile(path).read()[:1], path),
        lambda: path.with_name("copy.parquet").write_bytes(written),
    ):
        path.write_bytes(written)
        damage()
        assert [each.store for each in checks.findings()] == ["dealsDataset"]
    assert command("reconcile", "--repair").status == 0
    assert [each.read_bytes() for each in path.parent.iterdir()] == [written]
