"""The judge of every fault test. It keeps its own log, and compares ids and contents, never just counts."""

import threading
import time
from collections import Counter, defaultdict
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from landing.deals.matching.documents import Document, Price, Settings
from landing.deals.matching.matcher import match
from tests.support.programs import eventually
from tests.support.trades import lake_rows, trade

PROMISES = {
    1: "Nothing acknowledged is missing.",
    2: "No effect happens twice.",
    3: "Nothing appears that was not sent.",
    4: "The newest revision is the current one.",
    5: "The query store and the lake agree, and a reader never meets half a file or a doubled row.",
    6: "The backlog drains by itself.",
    7: "Stock is never negative and its sum is constant, and a projection counts each event once.",
    8: "The deals are those of one fresh match of the current trades.",
    9: "A webhook hears every event at least once, as it landed.",
}
_BACKLOGS = (
    *("bunkerflow_outbox_depth", "bunkerflow_lake_backlog_events"),
    *("bunkerflow_deals_pending", "bunkerflow_webhook_backlog"),
)


class Change(NamedTuple):
    """One version of a trade. Its content follows from its version, so an event tells which change it was."""

    source: str
    record_id: str
    version: int
    cancels: bool = False

    @property
    def quantity(self):
        return None if self.cancels else self.version + Decimal("0.25")

    @property
    def fields(self):
        named = {"sourceRecordId": self.record_id, "sourceVersion": self.version}
        if self.cancels:
            return named | {"status": "cancelled"}
        day = f"2026-08-0{1 + (len(self.record_id) + self.version) % 3}"
        return named | trade(tradeReference=self.record_id, quantityMt=str(self.quantity), tradedAtUtc=day)

    @property
    def submission(self):
        return {"sourceSystem": self.source, "sourceRecordId": self.record_id, "fields": self.fields}


class Checker:
    """Use it as a context manager: meanwhile it reads the lake over and over, as a dashboard would.

    `brokers` names what still waits outside the database. `orders` yields further cases, each with its promise.
    `heard` is the growing list of the events that a webhook has taken, where there is one.
    """

    def __init__(self, site, brokers=tuple, orders=tuple, heard=None):
        self._site, self._brokers, self._orders, self._heard = site, brokers, orders, heard
        self.excused_letters = set()
        self._lock = threading.Lock()
        self._sent = defaultdict(set)
        self._acknowledged = {}  # by change, whether a reply said that it made a revision
        self._promised_events = {}
        self._witnessed = []
        self._done = threading.Event()
        self._reader = threading.Thread(target=self._keep_reading_the_lake)

    def __enter__(self):
        self._reader.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._reader.join()

    @property
    def acknowledgements(self):
        return len(self._acknowledged)

    def sending(self, changes):
        with self._lock:
            for change in changes:
                self._sent[change.source, change.record_id].add(change)

    def acknowledged(self, change, receipt=None):
        """`receipt` is the API's reply. Kafka acknowledges without one."""
        with self._lock:
            if receipt and receipt["outcome"] in ("Accepted", "Amended", "Cancelled"):
                if self._acknowledged.get(change):
                    self._witnessed.append((2, f"{change} was accepted twice"))
                self._promised_events[receipt["eventId"]] = change
                self._acknowledged[change] = True
            self._acknowledged.setdefault(change, False)

    def verify(self, seconds=90):
        """Call this once the load has stopped and the fault has healed."""

        def kept():
            broken = self.broken_promises()
            assert not broken, "\n".join(
                f"{number}. {PROMISES[number]} {cases[:5]}" for number, cases in broken.items()
            )
            return True

        assert self._acknowledged, "nothing was acknowledged, so nothing is proved"
        eventually(kept, seconds)

    def broken_promises(self):
        """While there is a backlog, nothing can be called missing, so only that is reported."""
        broken = defaultdict(list)
        waiting = [(6, each) for each in self._backlog()]
        for number, case in [*self._witnessed, *(waiting or [*self._trades(), *self._deals(), *self._orders()])]:
            broken[number].append(case)
        return dict(sorted(broken.items()))

    def _backlog(self):
        metrics = self._site.api.get("/metrics").content.decode()
        assert "bunkerflow_database_up 1" in metrics
        for line in metrics.splitlines():
            if line.startswith(_BACKLOGS) and not line.endswith(" 0.0"):
                yield line
        yield from self._brokers()

    def _trades(self):
        api = self._site.api
        events = {event["eventId"]: event for event in api.all("/events")}
        current = {_key(event): _quantity(event) for event in api.all("/trades")}
        history = defaultdict(list)
        for event in sorted(events.values(), key=lambda event: event["revision"]):
            history[_key(event)].append(event)

        for event_id, change in self._promised_events.items():
            if event_id not in events or _quantity(events[event_id]) != change.quantity:
                yield 1, f"{change} as event {event_id}"
        newest_acknowledged = {change[:2]: change for change in sorted(self._acknowledged)}
        for key in newest_acknowledged.keys() - history.keys():
            yield 1, f"{key} never landed"
        for key, revisions in history.items():
            yield from self._history(key, revisions, newest_acknowledged.get(key), current.get(key))
        for letter in api.all("/dead-letters"):
            is_good = _key(letter) in self._sent or letter["kind"] != "record"
            if is_good and letter["id"] not in self.excused_letters:
                yield 1, f"a good record became the dead letter {letter}"

        if self._heard is not None:
            heard = list(self._heard)
            yield from ((9, f"{id} was not heard") for id in events.keys() - {each["eventId"] for each in heard})
            yield from ((9, f"{each} was heard") for each in heard if each != events.get(each["eventId"]))

        if (counted := api.get("/health/ready").data["landedEvents"]) != len(events):
            yield 2, f"{counted} landings of {len(events)} events"
        in_store = Counter((id, event["revision"], _quantity(event)) for id, event in events.items())
        in_lake = Counter((row["EventId"], row["Revision"], row["QuantityMt"]) for row in self._site.lake_rows())
        for row in (in_store - in_lake) + (in_lake - in_store):
            yield 5, f"{row}: {in_store[row]} in the query store, {in_lake[row]} in the lake"

    def _deals(self):
        api = self._site.api
        fresh = match(map(_as_order, api.all("/trades")), Settings()).deals
        surplus = Counter((*map(_key, deal["documents"]), deal["valueUsd"]) for deal in api.all("/deals"))
        surplus.subtract((*(each.key for each in deal.documents), deal.value_usd) for deal in fresh)
        for deal, times in surplus.items():
            if times:
                yield 8, f"{deal} is {'surplus' if times > 0 else 'missing'}"

    def _history(self, key, revisions, acknowledged, shown):
        versions_by_quantity = {change.quantity: change.version for change in self._sent.get(key, ())}
        versions = [versions_by_quantity.get(_quantity(event)) for event in revisions]
        if None in versions:
            yield 3, f"{key} has {revisions[versions.index(None)]}"
            return
        if len({event["revision"] for event in revisions}) != revisions[-1]["revision"]:
            yield 1, f"{key} lacks a revision before {revisions[-1]['revision']}"
        if len(set(versions)) < len(versions):
            yield 2, f"{key} has the versions {versions}"
        if acknowledged and acknowledged.version > max(versions):
            yield 1, f"{acknowledged} never landed"
        if versions[-1] < max(versions) or shown != _quantity(revisions[-1]):
            yield 4, f"{key} has the versions {versions}, and shows {shown}"

    def _keep_reading_the_lake(self):
        seconds = 0
        while not self._done.wait(0.2 + 10 * seconds):  # a large lake is read less often
            began = time.thread_time()
            try:
                ids = Counter(row["EventId"] for row in lake_rows(self._site.lake, ["EventId"]))
            except FileNotFoundError:
                continue  # a date is being made again
            except Exception as error:
                self._witnessed.append((5, f"a reader met {error!r}"))
            else:
                self._witnessed += [(5, f"a reader met {id} twice") for id, times in ids.items() if times > 1]
            seconds = time.thread_time() - began


def _key(event):
    return event["sourceSystem"], event["sourceRecordId"]


def _as_order(event):
    fields = event["payload"]
    return Document(
        key=_key(event),
        kind="order",
        side="buy",
        reference=fields["tradeReference"],
        vessel=fields["vesselImo"],
        product=fields["product"],
        traded_on=date.fromisoformat(fields["tradedAtUtc"][:10]),
        tonnes=fields["quantityMt"],
        price=Price(fields["priceUsdPerMt"], "USD", fields["priceUsdPerMt"]),
    )


def _quantity(event):
    return event["payload"] and event["payload"]["quantityMt"]
