"""Stock is never negative, its sum is constant, and a projection counts each event once, whatever is done."""

import json
from collections import Counter
from decimal import Decimal
from itertools import count
from uuid import UUID

from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from bunkerflow.messaging import outbox
from bunkerflow.messaging.streams import StreamMessage
from bunkerflow.orders import consistency
from bunkerflow.orders.carrier import client
from bunkerflow.orders.errors import OrderError
from bunkerflow.orders.models import Event, Projection, Resource, Step, Workflow
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.stock import inventory
from bunkerflow.orders.workflow import dispatch, inbox, lifecycle, runner, saga, topics
from tests.conftest import empty_tables

SUPPLY = Decimal(10)
QUANTITIES = st.sampled_from(["0.001", "2.5", "4.999", "7.5"]).map(Decimal)
# What the carrier does with each of the next calls. After those it works.
LUCK = st.lists(st.sampled_from(["works", "refuses", "is down", "loses its answer", "we crash"]), max_size=3)
ENDINGS = st.sampled_from([Status.COMPLETED, Status.FAILED, Status.CANCELLED])
FREED = {Status.CANCELLED, Status.FAILED, Status.COMPENSATED}


class Crash(BaseException):
    pass


class Machine(RuleBasedStateMachine):
    """Keeps its own books: what each workflow asked for, what the carrier holds, and which events were delivered."""

    orders = Bundle("orders")
    endings = Counter()

    def __init__(self, monkeypatch):
        super().__init__()
        self.numbers, self.luck = count(), []
        self.asked, self.at_carrier, self.delivered = {}, {}, {}
        monkeypatch.setattr(client, "call", self.answer)

    def answer(self, step):
        luck = self.luck.pop() if self.luck else "works"
        if luck == "refuses" and step.key not in self.at_carrier:
            return client.Outcome(Step.State.REFUSED, error=luck, attempts=1)
        if luck != "is down":
            is_undo = step.name in (Step.Name.CANCEL_BOOKING, Step.Name.REFUND)
            self.at_carrier[step.key] = not is_undo and self.at_carrier.get(step.key, True)
        if luck == "we crash":
            raise Crash
        failed = luck in ("is down", "loses its answer")
        return client.Outcome(Step.State.FAILED if failed else Step.State.DONE, "" if failed else "ref", attempts=1)

    def attempt(self, action, *arguments, luck=()):
        self.luck = list(luck)
        try:
            action(*arguments)
        except (OrderError, Crash):
            return False
        return True

    @initialize()
    def supply(self):
        empty_tables()
        inventory.put("fuel", None, SUPPLY, "test")

    @rule(target=orders, quantity=QUANTITIES, luck=st.none() | LUCK, ending=st.none() | ENDINGS)
    def order_step_by_step(self, quantity, luck, ending):
        workflow, _ = lifecycle.create(str(next(self.numbers)), {})
        self.reserve(workflow.id, quantity)
        if luck is not None:
            self.dispatch(workflow.id, "Berth 1", luck)
        if ending:
            self.end(workflow.id, ending)
        return workflow.id

    @rule(id=orders, quantity=QUANTITIES)
    def reserve(self, id, quantity):
        expected = Workflow.objects.get(id=id).status == Status.CREATED and quantity <= self.books()[0]
        assert self.attempt(lifecycle.reserve, id, "fuel", quantity) == expected
        if expected:
            self.asked[id] = quantity

    @rule(target=orders, quantity=QUANTITIES, luck=LUCK, declined=st.booleans())
    def run_saga(self, quantity, luck, declined):
        key, fits = str(next(self.numbers)), quantity <= self.books()[0]
        self.attempt(saga.run, key, saga.Request("fuel", quantity, "Berth 1", Decimal(1), declined), luck=luck)
        id = Workflow.objects.get(correlation_id=key).id
        if fits:
            self.asked[id] = quantity
        return id

    @rule(id=orders, address=st.sampled_from(["Berth 1", "Berth 2"]), luck=LUCK)
    def dispatch(self, id, address, luck):
        self.attempt(dispatch.dispatch, id, address, "", luck=luck)

    @rule(id=orders, ending=ENDINGS)
    def end(self, id, ending):
        self.attempt(lifecycle.end, id, ending, "test")

    @rule(luck=LUCK)
    def sweep(self, luck):
        Step.objects.update(due_at="2000-01-01T00:00Z")
        self.attempt(runner.sweep, luck=luck)

    @rule(picks=st.lists(st.integers(0, 99), min_size=1, max_size=8))
    def deliver_in_any_order_and_again(self, picks):
        if sent := self.sent():
            self.deliver([sent[pick % len(sent)] for pick in picks])

    def sent(self):
        return [body for entry in outbox.waiting(topics.DESTINATION) for body in entry.bodies]

    def deliver(self, bodies):
        inbox.from_kafka([StreamMessage("topic", 0, next(self.numbers), 0, None, body) for body in bodies])
        for event in map(json.loads, bodies):
            self.delivered.setdefault(UUID(event["workflowId"]), {})[event["version"]] = event["eventType"]

    def books(self):
        status = dict(Workflow.objects.values_list("id", "status"))
        kept = {id: quantity for id, quantity in self.asked.items() if status[id] not in FREED}
        consumed = sum(quantity for id, quantity in kept.items() if status[id] == Status.COMPLETED)
        return SUPPLY - sum(kept.values()), sum(kept.values()) - consumed, consumed

    @invariant()
    def stock_is_what_the_books_say(self):
        shown = inventory.to_json(Resource.objects.get())
        assert (shown["available"], shown["reserved"], shown["consumed"]) == self.books()
        assert shown["available"] >= 0

    @invariant()
    def each_delivered_event_counts_once(self):
        assert {each.pk: (each.event_count, each.last_event_type) for each in Projection.objects.all()} == {
            id: (len(types), types[max(types)]) for id, types in self.delivered.items()
        }

    @invariant()
    def no_order_has_two_barges(self):
        booked = Counter(key.partition("-booking")[0] for key, is_live in self.at_carrier.items() if is_live)
        assert set(booked.values()) <= {1}

    def teardown(self):
        """Once all has healed, every saga has ended, and the carrier holds nothing for an order that was undone."""
        assert list(consistency.discrepancies()) == []
        self.sweep([])
        self.deliver(self.sent())
        for workflow in Workflow.objects.select_related("projection"):
            live = sum(is_live for key, is_live in self.at_carrier.items() if key.startswith(str(workflow.id)))
            if workflow.status in FREED:
                assert live == 0
            elif workflow.is_saga:
                assert (workflow.status, live) == (Status.COMPLETED, 2)
            assert workflow.projection.event_count == workflow.version
            self.endings[workflow.status] += 1
        assert len(self.sent()) == Event.objects.count()


def test_promise_holds_through_any_sequence(db, settings, monkeypatch):
    settings.KAFKA_BOOTSTRAP_SERVERS = ["never-called.invalid:9092"]  # events wait in the outbox for the machine
    settings.BUNKERFLOW_CARRIER_URL = "http://never-called.invalid"
    budget = hypothesis_settings(max_examples=10, stateful_step_count=25)
    run_state_machine_as_test(lambda: Machine(monkeypatch), settings=budget)
    assert Machine.endings.keys() & FREED, "the examples were too tame to prove anything"
