from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base, interrupts
from landing.backup import restoring
from landing.backup.archive import Refused


class Command(base.DetachedCommand):
    help = "Restores a backup, and proves the result as reconcile and audit verify do. It overwrites nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH", help="a file that `backup` made")
        how = parser.add_mutually_exclusive_group()
        how.add_argument("--dry-run", action="store_true", help="only check that the file is whole")
        how.add_argument("--set-aside", action="store_true", help="move what is there to before-restore-… in the home")
        how.add_argument("--keep-lake", action="store_true", help="the same, but take newer events back from the lake")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def run(self, **options: Any) -> None:
        path = options["path"]
        try:
            with interrupts.on_sigterm():
                if options["dry_run"]:
                    done = restoring.Restored(restoring.inspect(path))
                else:
                    done = restoring.restore(path, sets_aside=options["set_aside"], keeps_lake=options["keep_lake"])
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        if options["json"]:
            outcome = {"ok": not done.problems, "setAside": done.set_aside and str(done.set_aside)}
            self.print_json(outcome | done.manifest.summary() | {"notes": done.notes, "problems": done.problems})
        elif options["dry_run"]:
            self.stdout.write(f"{path} is whole: {done.manifest}.")
        else:
            self._print_text(done)
        if done.problems:
            raise CommandError(" ".join(["The files are in place, but are not proven.", *done.problems]))

    def _print_text(self, done: restoring.Restored) -> None:
        self.stdout.write(f"Restored to {settings.BUNKERFLOW_HOME}: {done.manifest}.")
        if done.set_aside:
            self.stdout.write(f"What was there is in {done.set_aside}, and may be the only copy of later changes.")
        if not done.problems:
            self.stdout.write("Nothing is missing, doubled or different, and the audit log verifies.")
        for note in done.notes:
            self.stdout.write(note)
