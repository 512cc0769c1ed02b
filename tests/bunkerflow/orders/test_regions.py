"""One real region, sg. Its peers are played by the test, with real keys and over real HTTP."""

import json
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from uuid import UUID

import msgspec
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from bunkerflow.orders import consistency
from bunkerflow.orders.models import Region, Resource, Standing
from bunkerflow.orders.regions import config, standing, statements, sync
from bunkerflow.orders.regions.counter import Tally
from bunkerflow.orders.regions.statements import Entry, Message, Signed, Statement, Want
from tests.bunkerflow.orders.test_admin import member_of, text
from tests.support.orders import STOCK, race, scripted_carrier

T = 1000


class Peer:
    def __init__(self, name, api):
        self.name, self.api, self.key = name, api, statements.new_private_key()
        self.tally, self.version, self.challenge, self.is_up, self.relays = Tally(), 0, "", True, []

    def signed(self, tally=None, resource=STOCK):
        self.version, self.tally = self.version + 1, tally or self.tally
        entries = {resource.upper(): Entry(resource, "Fuel", self.tally)}
        return statements.sign(Statement(self.name, 0, self.version, entries), self.key)

    def message(self, *signed, want=None):
        public_key = statements.sign(Statement(self.name), self.key).public_key
        return msgspec.to_builtins(Message(self.name, "sg", public_key, "aa", self.challenge, list(signed), want))

    def push(self, *signed, want=None, headers=None):
        reply = self.api.post(sync.PATH, self.message(*signed, want=want), headers)
        if reply.status == 200:
            self.challenge = reply.data["challenge"]
        return reply

    def answer(self, method, path, headers, body):
        if not self.is_up:
            return None
        request = json.loads(body)
        self.challenge = request["challenge"]
        if want := request["want"]:
            spare = self.tally.added - sum(self.tally.given.values())
            self.tally += Tally(given={"sg": min(spare, want["kilograms"])})
        own = [Signed(each["publicKey"], each["statement"], each["signature"]) for each in request["statements"]]
        mine = [each for each in own if json.loads(each.statement)["region"] == "sg"]
        return 200, {"ok": True, "data": self.message(self.signed(), *(self.relays or mine))}


@pytest.fixture
def peers(orders, configure):
    """[region] is added to an installation that has 100 t already."""
    both, lines, lock = [Peer("nl", orders.api), Peer("us", orders.api)], [], threading.Lock()

    def answer(peer, *request):
        with lock:
            return peer.answer(*request)

    with ExitStack() as stack:
        for peer in both:
            lines.append(f'peers.{peer.name}.url = "{stack.enter_context(scripted_carrier(partial(answer, peer)))}"')
        configure("\n".join(["[region]", 'name = "sg"', *lines]))
        standing.process_has_joined.clear()
        sync.exchange_with_all()
        yield both


def shown(orders, resource=STOCK):
    return orders.api.get(f"/api/v1/resources/{resource}").data


def available(orders):
    return {name: share["available"] for name, share in shown(orders)["regions"].items()}


def transfer(orders, quantity, to="nl", key="t"):
    return orders.api.post(
        f"/api/v1/resources/{STOCK}/transfer", {"to": to, "quantity": quantity}, {"X-Idempotency-Key": key}
    )


def lost_history(peers, generation=0, held_by=(), **change):
    """Makes the peers know a later statement of sg than sg does."""
    own = standing.current()
    known = standing.own_statement(own).resources[STOCK]
    entry = Entry(STOCK, "Fuel", known.tally + Tally(**change), [UUID(each) for each in held_by])
    later = Statement("sg", own.generation + generation, own.version + 50, {STOCK: entry})
    for peer in peers:
        peer.relays = [statements.sign(later, own.private_key)]


def test_states_merge_late_twice_and_by_way_of_a_third_region(orders, peers):
    nl, us = peers
    first, second = nl.signed(Tally(50 * T, given={"sg": 5 * T})), nl.signed(Tally(50 * T, given={"sg": 20 * T}))
    for sender, signed in [(us, second), (nl, first), (nl, second), (us, first)]:
        assert sender.push(signed).status == 200
        assert available(orders) == {"sg": 120, "nl": 30, "us": 0}
    assert shown(orders)["total"] == {"available": 150, "reserved": 0, "consumed": 0}
    assert all(shown(orders)["lastHeardAt"].values())


def test_a_resource_appears_with_a_share_of_nothing_in_any_spelling(orders, peers):
    us = peers[1]
    third = Peer("ae", orders.api)
    assert us.push(third.signed(Tally(7 * T), "Nlrtm-Mgo")).status == 200
    assert orders.stock("NLRTM-MGO") == (0, 0, 0)
    assert shown(orders, "nlrtm-mgo")["regions"]["ae"]["available"] == 7


def test_lowering_a_share_leaves_what_is_reserved_consumed_and_given(orders, peers):
    orders.do(orders.reserved(5), "complete")
    orders.reserved(10)
    transfer(orders, 20)
    orders.put_stock(1)
    told = json.loads(
        next(each for each in peers[0].push().data["statements"] if '"region":"sg"' in each["statement"])["statement"]
    )
    assert told["resources"][STOCK]["tally"] == {
        "added": 100 * T,
        "removed": 64 * T,
        "taken": 15 * T,
        "consumed": 5 * T,
        "given": {"nl": 20 * T},
    }
    assert shown(orders)["total"] == {"available": 21, "reserved": 10, "consumed": 5}


def test_a_transfer_happens_once(orders, peers):
    assert {reply.status for reply in race([partial(transfer, orders, 60)] * 3)} == {200}
    assert transfer(orders, 61).error["code"] == transfer(orders, 60, "us").error["code"] == "idempotency_conflict"
    assert transfer(orders, 41, key="u").error["code"] == "insufficient_stock"
    assert [transfer(orders, 1, to, "u").status for to in ("sg", "mars")] == [400, 400]
    assert available(orders) == {"sg": 40, "nl": 60, "us": 0}


def test_a_replayed_request_for_fuel_gives_once(orders, peers):
    for _ in range(2):
        assert peers[0].push(want=Want("01", STOCK, 70 * T)).status == 200
    assert orders.stock()[0] == 30
    peers[0].push(want=Want("02", STOCK, 70 * T))
    assert available(orders) == {"sg": 0, "nl": 100, "us": 0}


def test_a_short_share_asks_the_peers_that_answer_and_moves_nothing_in_vain(orders, peers, carrier):
    nl, us = peers
    nl.tally, us.tally = Tally(30 * T), Tally(20 * T)
    assert orders.reserve(orders.create(), 151).error["code"] == "insufficient_stock"
    assert available(orders) == {"sg": 100, "nl": 30, "us": 20}
    us.is_up = False
    assert orders.reserve(orders.create(), 131).error["code"] == "insufficient_stock"
    us.is_up = True
    orders.reserved(140)
    assert orders.saga(quantity=10).status == 200
    assert shown(orders)["total"] == {"available": 0, "reserved": 140, "consumed": 10}


def test_a_bad_state_is_refused_whole(orders, peers):
    nl, us = peers
    nl.push(nl.signed(Tally(50 * T, given={"sg": 10 * T})))
    gift, sound = us.signed(Tally(9 * T, given={"sg": 9 * T})), nl.signed()
    for bad in [
        nl.signed(Tally(50 * T, given={"sg": 51 * T})),
        nl.signed(Tally(50 * T, taken=41 * T, given={"sg": 10 * T})),
        nl.signed(Tally(50 * T, released=T, given={"sg": 10 * T})),
        nl.signed(Tally(50 * T, taken=50 * T)),  # takes the gift back
        nl.signed(Tally(50 * T, given={"sg": 10 * T, "nl": T})),
        nl.signed(Tally(50 * T, removed=-1, given={"sg": 10 * T})),
        nl.signed(Tally(2**70, given={"sg": 2**70})),
        msgspec.structs.replace(sound, statement=sound.statement.replace('"sg":10000', '"sg":20000')),
        Peer("nl", orders.api).signed(Tally(99 * T, given={"sg": 99 * T})),
        Peer("sg", orders.api).signed(Tally(999 * T)),
        gift,
    ]:
        assert us.push(gift, bad).error["code"] == "invalid_state", bad
    for body in [
        b"",
        b"[]",
        b"{",
        b"\xff",
        b"[" * 100_000,
        us.message() | {"extra": 1},
        us.message() | {"sender": "a\n"},
    ]:
        assert orders.api.post(sync.PATH, body).status == 400
    assert available(orders) == {"sg": 110, "nl": 40, "us": 0}


def test_a_peer_needs_a_key_bound_to_its_name(orders, peers, command):
    def status(name, *options):
        key = command("keys", "create", name, *options)[1].strip()
        return peers[0].push(headers={"X-Api-Key": key}).status

    assert status("a", "--scope", "regions", "--region", "nl") == 200
    assert status("b", "--scope", "regions", "--region", "us") == 403
    assert status("c", "--scope", "regions") == 403
    assert status("d", "--scope", "orders", "--region", "nl") == 403


def test_a_second_installation_with_a_known_name_is_refused(orders, peers):
    for name in ("nl", "sg"):
        twin = Peer(name, orders.api)
        assert twin.push(twin.signed(Tally(T)), want=Want("01", STOCK, T)).error["code"] == "region_name_taken"
    assert orders.reserve(orders.create(), 100).status == 200


def test_a_restored_region_sells_nothing_until_every_peer_has_answered(orders, peers):
    lost_history(peers, taken=60 * T, consumed=45 * T, given={"nl": 10 * T})
    Standing.objects.update(origin="another database")
    for peer, code in zip(peers, ["catching_up", "insufficient_stock"], strict=True):
        peers[0].is_up = peers[1].is_up = peer is peers[1]
        assert orders.reserve(orders.create(), 1).error["code"] == "catching_up"
        peer.is_up = True
        sync.exchange(peer.name)
        assert orders.reserve(orders.create(), 31).error["code"] == code
    assert orders.stock() == (30, 15, 45)
    assert orders.api.metric("bunkerflow_region_stopped") == 0


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("witness", ["", f"{1:20} {0:20}"], ids=["missing", "a copy"])
def test_an_operator_can_resume_without_the_peers(orders, peers, command, witness):
    peers[0].is_up = False
    Path(f"{connection.settings_dict['NAME']}-region").write_text(witness)
    assert {orders.put_stock(1).status, transfer(orders, 1).status, orders.saga().status} == {503}
    assert "until it has heard from nl" in command("regions", "status")[1]
    assert orders.api.metric("bunkerflow_region_stopped") == 1
    assert command("regions", "resume")[0] == 0
    orders.reserved(100)


def test_an_order_that_ended_in_the_lost_time_frees_nothing_twice(orders, peers, command):
    ended, holding = orders.reserved(10), orders.reserved(20)
    sync.exchange_with_all()
    lost_history(peers, held_by=[holding], taken=5 * T, consumed=10 * T)
    sync.exchange_with_all()
    sync.exchange_with_all()
    orders.do(ended, "cancel")
    orders.do(holding, "cancel")
    assert orders.stock() == (85, 5, 10)
    assert command("regions", "settle", STOCK, "6", "released")[0] != 0
    assert command("regions", "settle", STOCK, "5", "released")[0] == 0
    assert orders.stock() == (90, 0, 10)


def test_sales_after_an_unnoticed_rollback_are_added_to_the_lost_ones(orders, peers):
    lost_history(peers, taken=70 * T, consumed=70 * T)
    peers[0].is_up = peers[1].is_up = False
    standing.process_has_joined.clear()
    sold_twice = orders.reserved(80)
    peers[0].is_up = peers[1].is_up = True
    sync.exchange_with_all()
    assert orders.stock() == (0, 80, 70)
    assert ["50 t more" in sentence for *_, sentence in consistency.discrepancies()] == [True]
    orders.do(sold_twice, "cancel")
    assert orders.stock() == (30, 0, 70)


def test_a_region_stops_when_a_copy_of_it_has_taken_over(orders, peers):
    lost_history(peers, generation=1)
    sync.exchange("nl")
    assert orders.reserve(orders.create(), 1).error["code"] == "region_displaced"


def test_a_region_keeps_its_name_and_a_retired_one_has_no_share(orders, peers, configure):
    nl = peers[0]
    nl.push(nl.signed(Tally(50 * T, taken=5 * T, consumed=5 * T)))
    configure('[region]\nname = "ae"')
    assert orders.reserve(orders.create(), 1).error["code"] == "region_renamed"
    configure('[region]\nname = "sg"\nretired = ["nl"]')
    assert shown(orders)["total"] == {"available": 100, "reserved": 0, "consumed": 5}
    assert (nl.push().error["code"], transfer(orders, 1).status) == ("region_retired", 400)


def test_the_stock_page_shows_the_shares_and_transfers(orders, peers):
    peers[1].is_up = False
    sync.exchange("us")
    Region.objects.filter(name="us").update(heard_at="2020-01-01T00:00:00Z")
    assert orders.api.metric('bunkerflow_region_peer_silent_seconds{peer="us"}') > 3600
    form = {"key": str(UUID(int=1)), "to": "us", "quantity": "7.5"}
    page = text(member_of("Operator").post(f"/admin/orders/resource/{STOCK}/do/transfer/", form, follow=True))
    assert all(each in page for each in ("Gave 7.5 t to us", "92.5 t", "2020-01-01", "us could not be reached"))


def test_reconcile_notices_stock_that_contradicts_the_statements(orders, peers, damage):
    Resource.objects.update(gotten_kg=T)
    assert {kind for kind, *_ in consistency.discrepancies()} == {"wrong_stock"}


@pytest.mark.parametrize(
    "line", ['peers.sg.url = "http://a"', 'peers.nl.url = "nl.example"', "sync_seconds = 0", "peer = {}"]
)
def test_a_mistake_in_the_table_stops_the_start(configure, line):
    configure(f'[region]\nname = "sg"\n{line}')
    with pytest.raises(ImproperlyConfigured, match="region"):
        config.current()
