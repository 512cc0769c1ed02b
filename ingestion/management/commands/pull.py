from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base
from bunkerflow.runtime import roles
from bunkerflow.runtime.leases import LeaseLost
from ingestion.channels import pull
from ingestion.models import PullRun
from ingestion.pipeline.preview.causes import Causes
from ingestion.pipeline.records import Result
from ingestion.pipeline.results import Counts


class Command(base.Command):
    help = "Pulls one source now. The exit status is 0 if it was read to its end, rejected records or not."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="its name in the configuration file")
        parser.add_argument("--since", metavar="T", help="backfill from this date or time; the cursor stays as it is")
        parser.add_argument("--dry-run", action="store_true", help="show what would happen, and store nothing")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        act = self._rehearse if options["dry_run"] else self._pull
        try:
            act(options["source"].strip().lower(), options["since"], options["json"])
        except pull.PullError as error:
            raise CommandError(str(error)) from error
        except LeaseLost as error:
            raise CommandError("This pull stalled, and another process has taken the source over.") from error

    def _rehearse(self, source: str, since: str | None, as_json: bool) -> None:
        preview = pull.dry_run(source, since)
        if as_json:
            self.print_json(preview.to_json())
        else:
            self.console.print(preview)

    def _pull(self, source: str, since: str | None, as_json: bool) -> None:
        failures = Causes()

        def note_failures(results: list[Result]) -> None:
            for result in results:
                failures.add(result.problems, result.candidate.record.origin.partition(", ")[2])

        run = pull.pull(source, "command", since, note_failures)
        roles.catch_up()
        counts = Counts(run.accepted, run.duplicate, run.rejected)
        if as_json:
            self.print_json(counts.to_json())
        else:
            if failures:
                self.console.print(failures.table("Rejected, and kept as dead letters"))
            self.stdout.write(f"{source}: {counts}")
        if run.outcome != PullRun.Outcome.SUCCEEDED:
            raise CommandError(f"The pull did not finish. {run.message}")
