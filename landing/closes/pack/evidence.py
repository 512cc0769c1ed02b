"""Works out deals from leaves of the audit log. A close and the check of its pack both do it this way."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec

from bunkerflow.audit.tlog import proofs
from bunkerflow.contract.events import decode_event
from landing.closes.pack.figures import FixedDeal, Told
from landing.deals.configuration import Rules
from landing.deals.matching import shares
from landing.deals.matching.documents import SIDES, Decision, Document, Key, comparable
from landing.deals.matching.matcher import match
from landing.deals.schemas import document_id

_DECIDING = re.compile(r"decision [0-9]+|counterparty alias [0-9]+")


class Act(msgspec.Struct, rename="camel"):
    act_id: int
    at_utc: str
    actor: str
    action: str
    subject: str
    after: msgspec.Raw


decode_act = msgspec.json.Decoder(Act).decode


class Trade(NamedTuple):
    """A trade's latest revision."""

    revision: int
    leaf_name: str
    document: Document | None
    """None if it is cancelled."""


class Ruling(NamedTuple):
    """An operator's decision, and the act that made it."""

    decision: Decision
    leaf_name: str


class Evidence:
    """Give it every leaf before asking anything. Their order does not matter."""

    def __init__(self, rules: Rules) -> None:
        self.trades: dict[Key, Trade] = {}
        self._settings = rules.settings()
        self._document_of = rules.reader()
        self._acts: list[Act] = []

    def add(self, leaf: bytes) -> None:
        name = proofs.name_of(leaf)
        if name.startswith("event "):
            self._add_event(name, leaf)
        elif name.startswith("act ") and _DECIDING.fullmatch((act := decode_act(leaf)).subject):
            self._acts.append(act)

    @property
    def cancelled(self) -> set[Key]:
        return {key for key, each in self.trades.items() if not each.document}

    @cached_property
    def rulings(self) -> list[Ruling]:
        """Those in force, oldest first."""
        return [
            Ruling(Decision(_key(made), list(map(_key, made["others"])), made["action"] == "link"), name)
            for made, name in self._in_force("decision")
            if not made["withdrawnAtUtc"]
        ]

    @cached_property
    def aliases(self) -> list[tuple[dict[str, Any], str]]:
        return list(self._in_force("counterparty alias"))

    @cached_property
    def _names(self) -> dict[str, str]:
        merged = {comparable(each["spelling"]): each["name"] for each, _ in self.aliases}
        return {comparable(name): name for name in merged.values()} | merged

    def deals(self, keys: Iterable[Key]) -> Iterator[FixedDeal]:
        """Matches these trades among themselves."""
        documents = filter(None, (self.trades[key].document for key in keys))
        for deal in match(documents, self._settings, [each.decision for each in self.rulings]).deals:
            customers, suppliers = (
                list(shares.counterparties(deal.sides[side], self._name_of)) if side in deal.sides else []
                for side in SIDES
            )
            told = [
                Told(*each.key, self.trades[each.key].revision, each.kind, deal.matched_by[each.key])
                for each in deal.documents
            ]
            yield FixedDeal(
                *(document_id(deal.key), deal.date, deal.vessel, deal.port, deal.product, deal.references, deal.stage),
                *(customers, suppliers, deal.tonnes, deal.value_usd, deal.margin_usd, told),
            )

    def _name_of(self, spelling: str) -> str:
        return self._names.get(comparable(spelling), spelling)

    def _add_event(self, name: str, leaf: bytes) -> None:
        event, document = decode_event(leaf), None
        key = source, record_id = event.source_system, event.source_record_id
        if key in self.trades and self.trades[key].revision > event.revision:
            return
        if event.payload:
            values = msgspec.structs.asdict(event.payload) | {"traded_on": event.payload.traded_at_utc.date()}
            trade = SimpleNamespace(source_system=source, source_record_id=record_id, **values)
            document = self._document_of(trade)
        self.trades[key] = Trade(event.revision, name, document)

    def _in_force(self, kind: str) -> Iterator[tuple[dict[str, Any], str]]:
        """Yields what the last act left of each such subject, with that act's leaf, in the order of their making."""
        acts = sorted((each for each in self._acts if each.subject.startswith(kind)), key=lambda each: each.act_id)
        for act in {each.subject: each for each in acts}.values():
            if after := msgspec.json.decode(act.after):
                yield after, f"act {act.act_id}"


def _key(named: dict[str, str]) -> Key:
    return named["sourceSystem"], named["sourceRecordId"]
