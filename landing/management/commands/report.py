from typing import Any

from django.core.management.base import CommandParser
from rich import box
from rich.table import Column, Table

from bunkerflow.management import base
from landing import queries

_FIGURES = ["Trades", "Tonnes", "USD", "Mean price", "Weighted price", "Vessels"]


class Command(base.Command):
    help = "Prints current trades by port and grade, as GET /trades/summary gives them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON instead of a table")

    def run(self, **options: Any) -> None:
        rows = queries.summary({})
        if options["json"]:
            self.print_json({"items": [row.to_json() for row in rows]})
            return
        if not rows:
            self.stdout.write("No trade has landed yet.")
            return
        figures = (Column(name, justify="right", overflow="fold") for name in _FIGURES)
        table = Table("Port", "Grade", *figures, box=box.SIMPLE_HEAD)
        for port, product, *numbers in rows:
            table.add_row(port, product, *(f"{number:,}" for number in numbers))
        self.console.print(table)
        trades, dollars = sum(row.trades for row in rows), sum(row.total_usd for row in rows)
        self.stdout.write(f"Current trades: {trades:,}, worth USD {dollars:,}.")
