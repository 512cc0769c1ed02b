from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.audit.tlog import notes
from bunkerflow.contract import jsontext
from bunkerflow.management.offline import OfflineCommand
from landing.closes.pack import envelope, files
from landing.closes.pack.contents import Unsound


class Command(OfflineCommand):
    help = "Checks a close's pack, and adds its totals up again. It needs no database, home or network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("pack", type=Path, help="the file that `close` wrote")
        parser.add_argument("--key", action="append", required=True, help="a verifier key that you trust; repeatable")
        parser.add_argument("--identity", type=Path, metavar="FILE", help="opens a pack that is encrypted for you")
        parser.add_argument("--out", type=Path, metavar="FILE", help="a new file for the verified pack, decrypted")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            trusted = [notes.Verifier.parse(key) for given in options["key"] for key in given.split() or [""]]
            identity = options["identity"] and envelope.identity(files.key_text(options["identity"]))
            pack = files.read(options["pack"], identity)
            act, close, manifest, events, decisions = files.verify(pack, trusted)
            if options["out"]:
                _save(pack, options["out"])
        except Unsound as error:
            raise CommandError(f"The pack does not verify. {error}") from None
        except OSError as error:
            raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except ValueError as error:
            raise CommandError(str(error)) from None
        if options["json"]:
            found = {"ok": True, "month": close.month, "closed": close.closed, "earlierPeriods": close.earlier_periods}
            found |= {"openItems": close.open_items, "events": events, "decisions": decisions}
            found |= {
                "manifestSha256": close.manifest_sha256,
                "previousManifestSha256": manifest.previous_manifest_sha256,
            }
            self.stdout.write(jsontext.dumps(found).decode())
            return
        self.stdout.write(f"The pack verifies. {close.month} was closed at {act.at_utc} by {act.actor!a}.")
        self.stdout.write(f"Added up again: {close.closed}.")
        self.stdout.write(f"Of that, for earlier periods: {close.earlier_periods}.")
        self.stdout.write(f"Events proved: {events:,}. Decisions: {decisions:,}. Open items: {close.open_items:,}.")
        self.stdout.write(f"Manifest: {close.manifest_sha256}")
        self.stdout.write(f"Follows:  {manifest.previous_manifest_sha256 or 'nothing; it is the first close'}")


def _save(pack: bytes, out: Path) -> None:
    if out.exists():
        raise CommandError(f"The pack verifies, but {out} exists. Give another name.")
    try:
        with files.replacing(out) as write:
            write(pack)
    except OSError as error:
        raise CommandError(f"The pack verifies, but {out} cannot be written: {error.strerror}.") from None
