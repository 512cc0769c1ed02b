import os
import shutil
import sys
import tempfile
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandError, CommandParser
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from bunkerflow.database import threads
from bunkerflow.management import base, interrupts
from bunkerflow.messaging import deferring
from bunkerflow.runtime import loop, roles
from bunkerflow.runtime.forking import forked
from ingestion.channels import files
from ingestion.channels.files.importing import Prepared
from ingestion.channels.files.options import known_timezone
from ingestion.config.source import known_encoding
from ingestion.pipeline.preview.causes import printable
from ingestion.pipeline.results import Counts
from ingestion.values.identity import source_name

_WORTH_THREADS_BYTES = 2 * 1024 * 1024


class Command(base.Command):
    help = "Imports a CSV or TSV file, a workbook, JSON or JSON Lines. Importing a file again changes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("path", type=Path, help="the file")
        add("--source", required=True, type=_checked(source_name), help="the source that its trades belong to")
        add("--dry-run", action="store_true", help="show what would happen, and store nothing")
        add("--json", action="store_true", help="print the report as JSON")
        add("--sheet", help="a workbook's sheet, by name or number (every visible one that has the columns)")
        add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
        add("--date-order", choices=["dmy", "mdy"], help="how to read 01/08/2026")
        add("--timezone", type=_checked(known_timezone), help="of times without an offset, such as Asia/Singapore")
        add("--encoding", type=_checked(known_encoding), help="of a text file, such as cp1250 or shift_jis")
        add("--reread", action="store_true", help="judge the rows again although this file was imported before")
        add("--new-source", action="store_true", help="confirm a new source, although another has the file's trades")

    def run(self, **options: Any) -> None:
        flags = {field.name for field in fields(files.Options)} & options.keys()
        chosen = files.Options(**{name: options[name] for name in flags})
        self._so_far: files.Report | None = None
        with interrupts.on_sigterm():
            try:
                report = self._import(options["path"], options["source"], chosen)
                if not chosen.dry_run:
                    roles.catch_up()
            except KeyboardInterrupt:
                self._print_cut_short(chosen, options["json"])
                raise CommandError("Interrupted. Run the same command again to finish.", returncode=130) from None
            except Exception:
                if self._so_far:
                    self._print_cut_short(chosen, options["json"])
                raise
        if options["json"]:
            self.print_json(report.to_json())
        else:
            self.console.print(report)

    def _import(self, path: Path, source: str, options: files.Options) -> files.Report:
        try:
            with _seekable(path) as file, _progress_bar() as show:

                def advance(report: files.Report, share: float) -> None:
                    self._so_far = report
                    show(report, share)

                ahead = _in_parallel if file.seek(0, os.SEEK_END) > _WORTH_THREADS_BYTES else nullcontext
                return files.import_file(file, path.name, source, options, advance, interrupts.deferred, ahead=ahead)
        except OSError as error:
            raise CommandError(f"Cannot read {printable(str(path))}: {error.strerror}.") from error
        except files.FileRefused as refusal:
            raise CommandError(printable(f"{path} was refused ({refusal.code}). {refusal}")) from refusal

    def _print_cut_short(self, options: files.Options, as_json: bool) -> None:
        report = self._so_far
        if as_json:
            self.print_json((report or Counts()).to_json() | {"interrupted": True})
        elif report and not options.dry_run:
            self.console.print("The import was cut short. This much of the file is committed:", report, sep="\n")
        else:
            self.console.print("Nothing was stored.")


@contextmanager
def _in_parallel(batches: Iterator[Prepared]) -> Iterator[Iterator[Prepared]]:
    """While a long file's batch is accepted, prepares the next, and lands and writes the last.

    `roles.catch_up` finishes the work.
    """
    workers = (worker for provide in roles.alongside for worker in provide())
    with forked(batches) as prepared, loop.running(workers), threads.helper("side") as side, deferring.deliveries(side):
        # Fetching a batch sets off the preparing of the next. On the landing's thread it does so after the landing, so
        # the two share a core, and accepting, which is the slowest step, has the other.
        yield threads.prefetched(prepared, side)


def _checked(check: Callable[[str], str]) -> Callable[[str], str]:
    def argument(text: str) -> str:
        try:
            return check(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return argument


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    """A file is read more than once, so a pipe is first copied."""
    with path.open("rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy


@contextmanager
def _progress_bar() -> Iterator[Callable[[files.Report, float], None]]:
    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("reading", total=None)

        def advance(report: files.Report, share: float) -> None:
            bar.update(task, total=1, completed=share, description=str(report.counts))
            if share >= 1:
                bar.stop()  # the closing log line would otherwise be written into the bar

        yield advance
