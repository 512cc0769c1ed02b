import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management.offline import OfflineCommand
from landing.closes.pack import envelope


class Command(OfflineCommand):
    help = "Makes a key pair for a reader of encrypted packs: writes the identity, and prints the public key."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file for the identity")

    def handle(self, *args: Any, **options: Any) -> None:
        identity, public_key = envelope.new_keys()
        try:
            with os.fdopen(os.open(options["out"], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                print(identity, file=file, flush=True)
                os.fsync(file.fileno())
        except OSError as error:
            raise CommandError(f"Cannot write {options['out']}: {error.strerror}.") from None
        self.stdout.write(public_key)
