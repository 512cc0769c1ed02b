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
from ingestion.pipeline.preview.field_use import FieldUse
from ingestion.pipeline.records import Outcome, RawRecord, Result, TradeKey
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
        self._failures = Causes()

    def add(self, records: Records | Sequence[RawRecord]) -> Results:
        batch = candidates(records, self._repeats)
        judge = Judge(batch, self._channel, config.current(), rulebook, self._reread, self._unstored.of(batch))
        now = timezone.now()
        results = Results(batch, {candidate.row: judge.enter(candidate, now) for candidate in batch})
        self._unstored.keep(judge.trades)
        self.counts.add(results)
        for result in results:
            self._note(result, judge.trades.get(result.candidate.key))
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
            *([self._failures.table("Failures")] if self._failures else []),
            f"Dry run, nothing stored. A real run would give: {self.counts}.",
        )

    def _note(self, result: Result, trade: Trade | None) -> None:
        candidate, record = result.candidate, result.candidate.record
        if record.fields:
            self._fields.add(record.fields)
        self._failures.add(result.problems, self._place(record.origin))
        if len(self._trades) < _FIRST_TRADES and result.outcome is not Outcome.REJECTED:
            # What a record says is shown only if its trade would then say it.
            payload = _stored_payload(candidate.key, trade) if result.difference else candidate.payload
            if payload or not result.difference:
                shown = payload and payload.to_json()
                self._trades.append(
                    {"sourceRecordId": candidate.record_id, "outcome": result.outcome.value, "payload": shown}
                )


def _stored_payload(key: TradeKey, trade: Trade | None) -> Payload | None:
    if not (trade and trade.last_live) or trade.digest == revise.CANCELLED:
        return None
    values = stored.values({key: trade.last_live}, Payload.__struct_fields__).get(key)
    return Payload(*values) if values else None


class _UnstoredTrades:
    """The trades as the run's earlier batches would have left them, in a temporary file that only it can reach."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._trades = scratch.tables("CREATE TABLE trades (id TEXT PRIMARY KEY, trade BLOB) WITHOUT ROWID")

    def of(self, batch: Candidates) -> dict[TradeKey, Trade]:
        ids = msgspec.json.encode(batch.record_ids).decode()
        rows = self._trades.execute("SELECT id, trade FROM trades WHERE id IN (SELECT value FROM json_each(?))", [ids])
        return {(self._source, record_id): pickle.loads(trade) for record_id, trade in rows}

    def keep(self, trades: dict[TradeKey, Trade]) -> None:
        rows = ((record_id, pickle.dumps(trade)) for (_, record_id), trade in trades.items())
        self._trades.executemany("INSERT OR REPLACE INTO trades VALUES (?, ?)", rows)

    def close(self) -> None:
        self._trades.close()
