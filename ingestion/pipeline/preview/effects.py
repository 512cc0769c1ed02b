"""What a dry run's records would do to the totals, and to each trade that they change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from rich.table import Table

from bunkerflow.contract.fields import FIELDS, Document, Payload, as_text
from ingestion import config
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.alike import lay_out
from ingestion.pipeline.normalize.lines import divide
from ingestion.pipeline.normalize.reader import normalize
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.preview.causes import plain, titled_table
from ingestion.pipeline.records import Outcome, Result

MOST_CHANGES = 1000
_SHOWN_IN_A_TERMINAL = 20
_KINDS = {
    Outcome.ACCEPTED: "new",
    Outcome.AMENDED: "amended",
    Outcome.CANCELLED: "cancelled",
    Outcome.DUPLICATE: "unchanged",
    Outcome.STALE: "unchanged",
    Outcome.REJECTED: "rejected",
}
_OF_A_WHOLE_TRADE = {"tradeReference", "vesselImo", "port", "product", "quantityMt", "totalUsd", "amountUsd"}


class Amounts(NamedTuple):
    tonnes: Decimal = Decimal(0)
    usd: Decimal = Decimal(0)

    @classmethod
    def of(cls, trade: Payload | None) -> "Amounts":
        """An invoice counts by its amount, and a delivery has no value."""
        if trade is None:
            return cls()
        usd = trade.total_usd if trade.amount_usd is None else trade.amount_usd
        return cls(trade.quantity_mt or Decimal(0), (trade.document != Document.DELIVERY and usd) or Decimal(0))

    def plus(self, other: "Amounts", sign: int = 1) -> "Amounts":
        return Amounts(self.tonnes + sign * other.tonnes, self.usd + sign * other.usd)


_NOTHING = Amounts()


@dataclass
class _Effect:
    trades: int = 0
    amounts: Amounts = _NOTHING
    change: Amounts = _NOTHING


class Effects:
    def __init__(self) -> None:
        self._kinds = {kind: _Effect() for kind in _KINDS.values()}
        self._unread = 0
        self._changes: list[dict[str, Any]] = []

    def add(self, result: Result, place: str, old: Payload | None, new: Payload | None) -> None:
        """`old` is what the trade says before the record, and `new` what the record says."""
        effect, outcome = self._kinds[_KINDS[result.outcome]], result.outcome
        effect.trades += 1
        counted = new if outcome in (Outcome.ACCEPTED, Outcome.AMENDED, Outcome.REJECTED) else old
        effect.amounts = effect.amounts.plus(Amounts.of(counted))
        if outcome in (Outcome.ACCEPTED, Outcome.AMENDED, Outcome.CANCELLED):
            effect.change = effect.change.plus(Amounts.of(new)).plus(Amounts.of(old), -1)
            if outcome is not Outcome.ACCEPTED and len(self._changes) < MOST_CHANGES:
                said = {"sourceRecordId": result.candidate.record_id, "at": place, "outcome": outcome.value}
                self._changes.append(said | {"differences": list(_differences(old, new))})

    def add_invalid(self, results: Sequence[Result], rulebook: Rulebook) -> None:
        """Counts the amounts of records that have no payload, as far as those can be read and are not in doubt."""
        records = Records(each.candidate.record for each in results)
        effect, whole = self._kinds["rejected"], 0
        for alike in (part for each in lay_out(records, config.current()) for part in divide(each)):
            for row, values in zip(alike.rows, normalize(alike, records, rulebook).payloads.to_pylist(), strict=True):
                if all(problem.code != "unused_field" for problem in results[row].problems):
                    amounts = Amounts.of(Payload(**values))
                    effect.amounts = effect.amounts.plus(amounts)
                    whole += bool(amounts.usd or (amounts.tonnes and values["document"] == Document.DELIVERY))
        self._unread += len(results) - whole

    def to_json(self) -> dict[str, Any]:
        effects = {
            kind: {
                "trades": each.trades,
                "totalMt": each.amounts.tonnes,
                "totalUsd": each.amounts.usd,
                "changeMt": each.change.tonnes,
                "changeUsd": each.change.usd,
            }
            for kind, each in self._kinds.items()
        }
        effects["rejected"]["unread"] = self._unread
        return {"effects": effects, "changes": self._changes}

    def tables(self) -> list[Table]:
        return [self._effects_table(), *([self._changes_table()] if self._changes else [])]

    def _effects_table(self) -> Table:
        effects = titled_table("What it would do", "", "Trades", "Tonnes", "USD", "Change in tonnes", "Change in USD")
        for kind, each in self._kinds.items():
            figures = f"{each.trades:,}", f"{each.amounts.tonnes:,.3f}", f"{each.amounts.usd:,.2f}"
            change = (f"{each.change.tonnes:+,.3f}", f"{each.change.usd:+,.2f}") if any(each.change) else ()
            effects.add_row(kind, *figures, *change)
        if self._unread:
            effects.caption = f"Rejected records whose amounts cannot all be read: {self._unread:,}"
        return effects

    def _changes_table(self) -> Table:
        changes = titled_table("Changed trades", "Record id", "Outcome", "Field", "Old", "New")
        for change in self._changes[:_SHOWN_IN_A_TERMINAL]:
            for place, each in enumerate(change["differences"] or [{}]):
                named = ("", "") if place else (change["sourceRecordId"], change["outcome"])
                changes.add_row(*map(plain, [*named, *(each.get(key) or "" for key in ("field", "old", "new"))]))
        if len(self._changes) > _SHOWN_IN_A_TERMINAL:
            changes.caption = f"The first {_SHOWN_IN_A_TERMINAL}. --json lists up to {MOST_CHANGES:,}."
        return changes


def _differences(old: Payload | None, new: Payload | None) -> Iterator[dict[str, str | None]]:
    for field in FIELDS:
        values = [each and getattr(each, field.column) for each in (old, new)]
        if values[0] != values[1] and ((old and new) or field.name in _OF_A_WHOLE_TRADE):
            before, after = (None if value is None else as_text(field, value) for value in values)
            yield {"field": field.name, "old": before, "new": after}
