from datetime import datetime
from typing import Any

from django.core.management.base import CommandError, CommandParser
from rich import box
from rich.table import Column, Table

from bunkerflow.management import base
from landing import queries

_FIGURES = ["Trades", "Tonnes", "USD", "Mean price", "Weighted price", "Vessels"]


class Command(base.Command):
    help = "Prints current trades by port and grade, as GET /trades/summary gives them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--from", metavar="DATE", help="the first date or time to include, in UTC")
        parser.add_argument("--to", metavar="DATE", help="the last date or time to include")
        parser.add_argument("--json", action="store_true", help="print JSON instead of a table")

    def run(self, **options: Any) -> None:
        period = {end: _bound(end, options[end]) for end in ("from", "to") if options[end] is not None}
        if len(period) == 2 and period["from"] > period["to"]:
            raise CommandError("--from is later than --to.")
        rows = queries.summary(period)
        if options["json"]:
            self.print_json({"items": [row.to_json() for row in rows]})
            return
        if not rows:
            self.stdout.write("No current trade is in that period." if period else "No trade has landed yet.")
            return
        figures = (Column(name, justify="right", overflow="fold") for name in _FIGURES)
        table = Table("Port", "Grade", *figures, box=box.SIMPLE_HEAD)
        for port, product, *numbers in rows:
            table.add_row(port, product, *(f"{number:,}" for number in numbers))
        self.console.print(table)
        trades, dollars = sum(row.trades for row in rows), sum(row.total_usd for row in rows)
        within = "".join(f" {end} {options[end]}" for end in period)
        self.stdout.write(f"Current trades{within}: {trades:,}, worth USD {dollars:,}.")


def _bound(end: str, text: str) -> datetime:
    try:
        return queries.bound(end, text)
    except ValueError as error:
        raise CommandError(f"--{end}: {error}") from None
