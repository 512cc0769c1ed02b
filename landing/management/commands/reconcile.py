from argparse import ArgumentTypeError
from datetime import date
from typing import Any

from django.core.management.base import CommandError, CommandParser
from msgspec.structs import astuple
from rich import box
from rich.table import Column, Table

from bunkerflow.contract import jsontext
from bunkerflow.management import base
from bunkerflow.runtime import leases
from landing.lake import writer
from landing.reconcile import check, repair
from landing.reconcile.findings import Dates, Repairs
from landing.reconcile.worksheet import Worksheet


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("must be a date such as 2026-08-01") from None


class Command(base.Command):
    help = "Checks, event by event, that the query store and the lake hold what was accepted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--from", type=_date, default=date.min, metavar="DATE", help="first lake date to check")
        parser.add_argument("--to", type=_date, default=date.max, metavar="DATE", help="last lake date to check")
        parser.add_argument("--repair", action="store_true", help="mend what is found, then check again")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def run(self, **options: Any) -> None:
        dates, repairs = Dates(options["from"], options["to"]), None
        if dates.first > dates.last:
            raise CommandError("--from is after --to.")
        with leases.wait_for(writer.UPKEEP):
            if options["repair"]:
                repairs = repair.mend(dates)
            with check.judged(dates) as sheet:
                (self._print_json if options["json"] else self._print_text)(sheet, repairs)
                found = sheet.count("findings")
                are_gaps = found == sheet.kafka_gaps()
        if found and are_gaps:
            raise CommandError(f"Discrepancies: {found:,}. To see and acknowledge them: bunkerflow gaps")
        if found:
            advice = "These cannot be mended from here." if repairs else "To mend them: bunkerflow reconcile --repair"
            raise CommandError(f"Discrepancies: {found:,}. {advice}")
        if repairs and repairs.not_taken_back:
            raise CommandError(
                f"Rows of {', '.join(repairs.not_taken_back)} were unsound or in doubt, and were not taken back. "
                "The files were set aside: have those trades sent again."
            )

    def _print_json(self, sheet: Worksheet, repairs: Repairs | None) -> None:
        """Written piece by piece, since there may be millions of findings."""
        summary = jsontext.dumps(sheet.summary()).decode().removesuffix("}")
        self.stdout.write(f'{summary},"repairs":{jsontext.dumps(repairs).decode()},"findings":[', ending="")
        for index, finding in enumerate(sheet.findings()):
            self.stdout.write(("," if index else "") + jsontext.dumps(finding).decode(), ending="")
        self.stdout.write("]}")

    def _print_text(self, sheet: Worksheet, repairs: Repairs | None) -> None:
        if repairs:
            self.stdout.write(
                f"Events published again: {repairs.published:,}. Lake dates made again: {len(repairs.dates):,}."
            )
            if repairs.taken_back:
                self.stdout.write(
                    f"Events taken back from the lake: {repairs.taken_back:,}. "
                    f"Later changes that had used their ids, and now follow them: {repairs.renumbered:,}."
                )
            for path in repairs.set_aside:
                self.stdout.write(f"What was damaged or never accepted is kept as {path}")
        for finding in sheet.findings():
            self.stdout.write(str(finding))
        summary = sheet.summary()
        figures = (Column(name, justify="right") for name in ["Events", "Current trades", "Tonnes", "USD"])
        table = Table("Store", *figures, box=box.SIMPLE_HEAD)
        for name, totals in {"Query store": summary.query_store, "Lake": summary.lake}.items():
            table.add_row(name, *(f"{figure:,}" for figure in astuple(totals)))
        self.console.print(table)
        self.stdout.write(
            f"Accepted revisions: {summary.accepted:,}. On their way: {summary.on_their_way:,}. "
            f"Dead-lettered: {summary.dead_lettered:,}."
        )
        if summary.ok:
            self.stdout.write("Nothing is missing, doubled or different.")
