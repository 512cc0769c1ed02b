from argparse import ArgumentTypeError
from datetime import date
from typing import Any

import structlog
from django.core.management.base import CommandError, CommandParser
from rich import box
from rich.table import Column, Table

from bunkerflow.management import base
from landing.deals.reports import summary
from landing.deals.upkeep import basis, dataset, following

log = structlog.get_logger(__name__)

_HEADINGS = {"product": "Grade", "vesselImo": "Ship"}
_FIGURES = ["Deals", "Tonnes", "Value, USD", "Margin, USD"]


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("must be a date such as 2026-08-31") from None


class Command(base.Command):
    help = "Catches up with matching, and prints the totals over deals, as GET /deals/summary gives them."

    def add_arguments(self, parser: CommandParser) -> None:
        groupings = f"any of {','.join(summary.GROUPINGS)} ({','.join(summary.DEFAULT_GROUPING)})"
        parser.add_argument("--by", nargs="+", action="extend", metavar="NAMES", help=groupings)
        parser.add_argument("--from", type=_day, metavar="DATE", help="the first date to include")
        parser.add_argument("--to", type=_day, metavar="DATE", help="the last date to include")
        parser.add_argument("--json", action="store_true", help="print JSON instead of a table")

    def run(self, **options: Any) -> None:
        try:
            by = summary.grouping(",".join(options["by"] or summary.DEFAULT_GROUPING))
        except ValueError as error:
            raise CommandError(f"--by: {error}") from None
        dates = {name: options[name] for name in ("from", "to") if options[name]}
        if dates.get("from", date.min) > dates.get("to", date.max):
            raise CommandError("--from is later than --to.")
        following.catch_up()
        if not basis.includes_ours():
            detail = "These deals follow the running matcher's configuration, which differs. Restart it to change that."
            log.warning("another_configuration", detail=detail)
        found = summary.summarize(by, dates)
        if options["json"]:
            self.print_json(found.to_json())
        else:
            self._print(by, found, *summary.rows([], dates))
        dataset.catch_up()

    def _print(self, by: list[str], found: summary.Summary, total: summary.Row) -> None:
        figures = (Column(name, justify="right", overflow="fold") for name in _FIGURES)
        table = Table(*(_HEADINGS.get(name, name.title()) for name in by), *figures, box=box.SIMPLE_HEAD)
        for group, *numbers in found.rows:
            table.add_row(*group.values(), *("" if number is None else f"{number:,}" for number in numbers))
        if found.rows:
            self.console.print(table)
        margin = "" if total.margin_usd is None else f", with a margin of USD {total.margin_usd:,}"
        self.stdout.write(f"Deals: {total.deals:,}, of {total.total_mt:,} t, worth USD {total.value_usd:,}{margin}.")
        self.stdout.write(f"Unmatched documents, in no total: {found.unmatched_documents:,}.")
