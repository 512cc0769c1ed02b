from typing import Any

from django.core.management.base import CommandError, CommandParser
from rich.table import Table

from bunkerflow.audit import trail
from bunkerflow.contract import printable
from bunkerflow.management import base, interrupts
from bunkerflow.runtime import roles
from ingestion.management import arguments
from ingestion.models import Import
from ingestion.pipeline import imports
from ingestion.repair.corrections import undoing

_HEADINGS = ["Id", "Started (UTC)", "Source", "Name", "SHA-256", "By", "Made", "Amended", "Cancelled", "State"]


class Command(base.Command):
    help = "Lists the files, pull runs and bulk repairs, and undoes one."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list", help="show them, newest first")
        listing.add_argument("--source", help="only this source's")
        listing.add_argument("--kind", choices=Import.Kind.values, help="only these")
        listing.add_argument("--json", action="store_true", help="print the result as JSON")
        undo = actions.add_parser("undo", help="cancel the trades that it made, and restore those that it changed")
        undo.add_argument("id", type=int, metavar="ID", help="its id in the list")
        arguments.add_reason(undo)

    def run(self, **options: Any) -> None:
        if options["action"] == "list":
            self._list(options["source"], options["kind"], options["json"])
        else:
            self._undo(options["id"], options["reason"], options["dry_run"], options["json"])

    def _list(self, source: str | None, kind: str | None, as_json: bool) -> None:
        filters = {"source": printable.of_value(source or "").strip().lower(), "kind": kind}
        runs = Import.objects.filter(**{name: value for name, value in filters.items() if value}).order_by("-id")
        if as_json:
            self.print_json({"items": [imports.to_json(run) for run in runs]})
            return
        table = Table(*_HEADINGS, box=None)
        for run in runs:
            named = run.source, run.name, run.sha256[:12], run.started_by
            counts = (f"{count:,}" for count in (run.made, run.amended, run.cancelled))
            started = f"{run.started_at:%Y-%m-%d %H:%M}"
            table.add_row(str(run.pk), started, *map(printable.of_value, named), *counts, run.state)
        self.console.print(table if table.rows else "There are no imports.")

    def _undo(self, id: int, reason: str, dry_run: bool, as_json: bool) -> None:
        run = Import.objects.filter(pk=id).first()
        if run is None:
            raise CommandError(f"There is no import {id}. `bunkerflow imports list` shows them.")
        with interrupts.on_sigterm():
            try:
                undone = undoing.undo(run, by=trail.COMMAND_LINE, reason=reason, dry_run=dry_run)
                if not dry_run:
                    roles.catch_up()
            except KeyboardInterrupt:
                raise CommandError("Interrupted. Run the same command again to finish.", returncode=130) from None
        if as_json:
            self.print_json(undone.to_json())
            return
        for trade in undone.left_alone:
            self.stdout.write(printable.of_value("Left {sourceSystem}:{sourceRecordId}. {reason}".format_map(trade)))
        self.stdout.write(f"Import {id}: {undone}{' Nothing was stored.' if dry_run else ''}")
