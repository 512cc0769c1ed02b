from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.audit import trail
from bunkerflow.management import base, interrupts
from landing.closes import closing, standing, store
from landing.closes.pack import envelope, files, months
from landing.deals.refusals import Refused


class Command(base.Command):
    help = "Closes a month and writes its pack. For a closed month, it writes the pack again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("month", help="such as 2026-08")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="where to write the pack")
        parser.add_argument("--with-open-items", action="store_true", help="close although some items are open")
        parser.add_argument("--encrypt-to", metavar="PUBLIC_KEY", help="a reader's public key, or a file that has it")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        out, close = options["out"].resolve(), None
        try:
            month = months.parse(options["month"])
        except ValueError as error:
            raise CommandError(str(error)) from None
        reader = None if options["encrypt_to"] is None else _reader(options["encrypt_to"])
        try:
            _spare(out, store.closes().get(month))
            with interrupts.on_sigterm(), files.replacing(out) as write:
                close, is_new = closing.close(month, trail.COMMAND_LINE, with_open_items=options["with_open_items"])
                pack = closing.pack(close)
                _spare(out, close)
                write(envelope.encrypt(pack, close.record.manifest_sha256, reader) if reader else pack)
        except closing.StillOpen as error:
            self._list(error, as_json=options["json"])
            raise CommandError(f"{error} Settle them, or give --with-open-items.") from None
        except (Refused, OSError) as error:
            cause = f"Cannot write {out}: {error.strerror}." if isinstance(error, OSError) else str(error)
            raise CommandError(cause + (f" {month} is closed: run this again for its pack." if close else "")) from None
        if options["json"]:
            self.print_json(standing.close_json(close))
            return
        self.stdout.write(f"{month} {'is closed' if is_new else 'was closed already'}: {close.record.closed}.")
        self.stdout.write(f"Of that, for earlier periods: {close.record.earlier_periods}.")
        if close.record.open_items:
            self.stdout.write(f"Open items, which the pack lists: {close.record.open_items:,}.")
        self.stdout.write(f"Wrote {out}. Its reader needs a verifier key from `bunkerflow audit keys`.")

    def _list(self, error: closing.StillOpen, *, as_json: bool) -> None:
        if as_json:
            self.print_json({"openItems": [each._asdict() for each in error.items]})
            return
        for each in error.items:
            text = f"{each.kind} {each.id}: {each.code}, {each.date or 'undated'}, {each.records}"
            self.stdout.write(text if text.isprintable() else ascii(text))


def _reader(given: str) -> envelope.Reader:
    try:
        return envelope.reader(given if given.lstrip().startswith(envelope.PUBLIC) else files.key_text(Path(given)))
    except OSError as error:
        raise CommandError(f"--encrypt-to is neither a reader's public key nor a file: {error.strerror}.") from None
    except ValueError as error:
        raise CommandError(f"--encrypt-to: {error}") from None


def _spare(out: Path, close: store.Close | None) -> None:
    """Only an empty file, or a pack that can be written again from this close, may be replaced."""
    if out.exists() and not (
        out.is_file() and (not out.stat().st_size or (close and files.holds(out, close.record.manifest_sha256)))
    ):
        raise Refused("invalid", f"{out} exists, and is not this close's pack. Remove it, or give another name.")
