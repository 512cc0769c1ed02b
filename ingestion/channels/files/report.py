"""What became of a file, for a terminal, a reply or a page."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from bunkerflow.contract.problems import Problem
from ingestion.channels.files.reading import Reading
from ingestion.pipeline.preview.causes import Causes, plain, printable, titled_table
from ingestion.pipeline.preview.dry_run import Preview
from ingestion.pipeline.records import Outcome, Result
from ingestion.pipeline.results import Counts, Results

_MOST_REJECTED_ROWS = 1000
_MOST_TOTALS = 100


class Report:
    def __init__(self, reading: Reading, preview: Preview | None) -> None:
        self.counts = Counts()
        self.records = 0
        self._outcomes: Counter[Outcome] = Counter()
        self._differences = Causes()
        self._reading, self._preview = reading, preview
        self._failures = Causes()
        self._rejected: list[dict[str, Any]] = []
        self._warnings = Causes()
        for total in reading.totals:
            self._warnings.add([] if total.agrees else [Problem(total.column, "total_differs", str(total))], total.at)

    def add(self, results: Results) -> None:
        self.counts.add(results)
        self.records += len(results)
        self._outcomes.update(results.outcomes())
        for result in results.judged.values():
            if result.problems or result.difference:
                self._note(result)

    @property
    def warnings(self) -> list[str]:
        return self._reading.warnings

    @property
    def details(self) -> dict[str, int]:
        """What the accepted records were, and how many of the duplicates differ from their trades."""
        return {
            "new": self._outcomes[Outcome.ACCEPTED],
            "amended": self._outcomes[Outcome.AMENDED],
            "cancelled": self._outcomes[Outcome.CANCELLED],
            "differing": sum(cause["count"] for cause in self._differences.to_json()),
        }

    def to_json(self) -> dict[str, Any]:
        """With a dry run, also all that `Preview.to_json` gives."""
        return {
            **self.counts.to_json(),
            **self.details,
            "skipped": sum(self._reading.skipped.counts.values()),
            "dryRun": False,
            "file": self._reading.file_name,
            "notes": self._reading.notes,
            "skippedRows": self._reading.skipped.to_json(),
            "rejectedRows": self._rejected,
            "failures": self._failures.to_json(),
            "differences": self._differences.to_json(),
            "totals": self._reading.totals[:_MOST_TOTALS],
            **(self._preview.to_json() if self._preview else {}),
            "warnings": self._warnings.to_json(),
        }

    def __rich__(self) -> RenderableType:
        return Group(*self._parts())

    def _parts(self) -> Iterator[RenderableType]:
        yield from map(plain, self._reading.notes)
        skipped = self._reading.skipped.to_json()
        if skipped:
            table = titled_table("Skipped", "Rows", "Reason", "Where")
            for kind in skipped:
                where = ", ".join(kind["at"]) + (", …" if kind["count"] > len(kind["at"]) else "")
                table.add_row(f"{kind['count']:,}", kind["reason"], plain(where))
            yield table
        if self._differences:
            yield self._differences.table("Counted as duplicates, but not what their trades now say")
        if agreeing := [total for total in self._reading.totals if total.agrees]:
            yield plain(str(agreeing[-1]))
        warnings = [Text(printable(f"Warning: {warning}"), "bold yellow") for warning in self.warnings]
        if self._preview:
            yield from warnings
            yield from self._breakdown()
            yield self._preview
            return
        if self._failures:
            yield self._failures.table("Rejected, and kept as dead letters")
        yield from warnings
        yield from self._breakdown()
        yield plain(f"{self._reading.file_name}: {self.counts}, {sum(kind['count'] for kind in skipped):,} skipped.")

    def _breakdown(self) -> Iterator[str]:
        details = self.details
        if details["amended"] or details["cancelled"]:
            yield "Trades: {new:,} new, {amended:,} amended, {cancelled:,} cancelled.".format_map(details)
        if details["differing"]:
            yield "Duplicates that differ from what is current: {differing:,}.".format_map(details)

    def _note(self, result: Result) -> None:
        candidate = result.candidate
        place = self._reading.place(candidate.record.origin)
        self._failures.add(result.problems, place)
        self._differences.add([result.difference] if result.difference else [], place)
        if result.outcome is Outcome.REJECTED and len(self._rejected) < _MOST_REJECTED_ROWS:
            self._rejected.append(
                {
                    "row": candidate.record.offset and candidate.record.offset.position,
                    "at": place,
                    "sourceRecordId": candidate.record_id or None,
                    "code": result.code,
                    "details": result.problems,
                }
            )
