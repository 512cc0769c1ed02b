from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base, interrupts
from landing.backup import saving
from landing.backup.archive import Refused


class Command(base.DetachedCommand):
    help = "Copies the SQLite database, the lake, the keys and the configuration into one checked file, while running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH", help="a new ZIP file, or a folder to make one in")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def run(self, **options: Any) -> None:
        try:
            with interrupts.on_sigterm():
                path, manifest, left_out = saving.back_up(options["path"])
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        size = path.stat().st_size
        if options["json"]:
            self.print_json({"path": str(path), "bytes": size, **manifest.summary(), "notes": left_out})
        else:
            self.stdout.write(f"Wrote and checked {path}, of {size / 1e6:,.1f} MB: {manifest}.")
            self.stdout.write("\n".join(["It is not encrypted, and holds every trade and key.", *left_out]))
