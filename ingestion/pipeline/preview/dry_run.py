"""A dry run: what some records would do, whichever channel they come from. It stores nothing."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from django.utils import timezone
from rich.console import Group, RenderableType

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.contract.fields import OPTIONAL, Payload
from bunkerflow.database import scratch
from ingestion import config
from ingestion.config.source import Source
from ingestion.pipeline import revise, stored
from ingestion.pipeline.accept import candidates, rulebook
from ingestion.pipeline.batches import Candidates, Records
from ingestion.pipeline.judge import Judge
from ingestion.pipeline.preview.causes import Causes, plain, titled_table
from ingestion.pipeline.preview.effects import Effects
from ingestion.pipeline.preview.field_use import FieldUse
from ingestion.pipeline.records import COUNTED_AS, Outcome, RawRecord, Result, TradeKey
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.results import Counts, Results
from ingestion.pipeline.revise import Trade

_FIRST_TRADES = 5
_TRADE_COLUMNS = {
    "tradeReference": "Reference",
    "vesselImo": "IMO",
    "port": "Port",
    "product": "Grade",
    "quantityMt": "Tonnes",
    "priceUsdPerMt": "USD/t",
    "counterparty": "Counterparty",
    "tradedAtUtc": "Traded at",
}

Said = dict[TradeKey, Payload | None]
"""What each trade now says."""


class Preview:
    """One source's run. Feed it the batches that `ingest` would get, and close it. A rich console can print it."""

    def __init__(
        self,
        source: str,
        channel: Channel,
        *,
        reread: bool = False,
        place: Callable[[str], str] = str,
        settings: Source | None = None,
    ) -> None:
        """`place` shortens a record's origin to what tells it from the others of the run.

        `settings` are the source's, if a mapping completes them.
        """
        self.counts = Counts()
        self._channel, self._reread, self._place = channel, reread, place
        self._repeats, self._unstored = RepeatedIds(), _UnstoredTrades(source)
        self._fields = FieldUse(settings or config.current().source(source))
        self._trades: list[dict[str, Any]] = []
        self._failures, self._effects = Causes(), Effects()

    def add(self, records: Records | Sequence[RawRecord]) -> Results:
        batch = candidates(records, self._repeats)
        unstored, said = self._unstored.of(batch)
        judge = Judge(batch, self._channel, config.current(), rulebook, self._reread, unstored)
        said = _stored_payloads({key: trade for key, trade in judge.trades.items() if key not in unstored}) | said
        now = timezone.now()
        results = Results(batch, {candidate.row: judge.enter(candidate, now) for candidate in batch})
        self.counts.add(results)
        for result in results:
            self._note(result, said)
        if invalid := [
            result for result in results if result.outcome is Outcome.REJECTED and result.candidate.problems
        ]:
            self._effects.add_invalid(invalid, rulebook())
        self._unstored.keep(judge.trades, said)
        return results

    def close(self) -> None:
        """What it has found stays readable."""
        self._repeats.close()
        self._unstored.close()

    def to_json(self) -> dict[str, Any]:
        return {
            **self.counts.to_json(),
            "dryRun": True,
            "mapping": self._fields.mapping(),
            "trades": self._trades,
            "unusedFields": self._fields.unused(),
            "failures": self._failures.to_json(),
            "warnings": [],
            **self._effects.to_json(),
        }

    def __rich__(self) -> RenderableType:
        mapping = titled_table("Fields", "Contract field", "Read from")
        for field, feeders in self._fields.mapping().items():
            mapping.add_row(field, plain(", ".join(feeders) or "(nothing)"))
        filled = {name for trade in self._trades for name, value in (trade["payload"] or {}).items() if value}
        columns = _TRADE_COLUMNS | {field.name: field.name for field in OPTIONAL if field.name in filled - {"document"}}
        trades = titled_table("First trades", "Record id", "Outcome", *columns.values())
        for trade in self._trades:
            payload = jsontext.loads(jsontext.dumps(trade["payload"] or {}))
            values = (payload.get(field) or "" for field in columns)
            trades.add_row(*map(plain, [trade["sourceRecordId"], trade["outcome"], *values]))
        return Group(
            mapping,
            plain(f"Unused fields: {', '.join(self._fields.unused()) or 'none'}"),
            "",
            *([trades] if self._trades else []),
            *self._effects.tables(),
            *([self._failures.table("Failures")] if self._failures else []),
            f"Dry run, nothing stored. A real run would give: {self.counts}.",
        )

    def _note(self, result: Result, said: Said) -> None:
        """Also enters the record in `said`, if it changes its trade."""
        candidate, record = result.candidate, result.candidate.record
        if record.fields:
            self._fields.add(record.fields)
        place, payload = self._place(record.origin), candidate.payload
        self._failures.add(result.problems, place)
        self._effects.add(result, place, said.get(candidate.key), payload)
        if COUNTED_AS[result.outcome] == "accepted":
            said[candidate.key] = payload
        if len(self._trades) < _FIRST_TRADES and result.outcome is not Outcome.REJECTED:
            # What a record says is shown only if its trade would then say it.
            payload = said.get(candidate.key) if result.difference else payload
            if payload or not result.difference:
                shown = payload and payload.to_json()
                self._trades.append(
                    {"sourceRecordId": candidate.record_id, "outcome": result.outcome.value, "payload": shown}
                )


def _stored_payloads(trades: dict[TradeKey, Trade]) -> Said:
    live = {key: each.last_live for key, each in trades.items() if each.last_live and each.digest != revise.CANCELLED}
    return {key: Payload(*values) for key, values in stored.values(live, Payload.__struct_fields__).items()}


class _UnstoredTrades:
    """The trades as the run's earlier batches would have left them, in a temporary file that only it can reach."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._trades = scratch.tables("CREATE TABLE trades (id TEXT PRIMARY KEY, trade BLOB) WITHOUT ROWID")

    def of(self, batch: Candidates) -> tuple[dict[TradeKey, Trade], Said]:
        ids = msgspec.json.encode(batch.record_ids).decode()
        rows = self._trades.execute("SELECT id, trade FROM trades WHERE id IN (SELECT value FROM json_each(?))", [ids])
        found = {(self._source, record_id): pickle.loads(trade) for record_id, trade in rows}
        return {key: each[0] for key, each in found.items()}, {key: each[1] for key, each in found.items()}

    def keep(self, trades: dict[TradeKey, Trade], said: Said) -> None:
        rows = ((key[1], pickle.dumps((trade, said.get(key)))) for key, trade in trades.items())
        self._trades.executemany("INSERT OR REPLACE INTO trades VALUES (?, ?)", rows)

    def close(self) -> None:
        self._trades.close()
