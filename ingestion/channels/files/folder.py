"""A watched folder: each file is imported once it is completely written, then moved to `done` or `failed`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import structlog

from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Job
from ingestion import config
from ingestion.channels.files import complete_files, paused_senders
from ingestion.channels.files.importing import import_file
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import FileRefused
from ingestion.config.folder import Folder
from ingestion.monitoring import totals
from ingestion.pipeline.preview.causes import printable

log = structlog.get_logger(__name__)

_LONGEST_STEM = 50


class _Outcome(NamedTuple):
    reason: str | None = None
    """Why the file could not be imported, or None once all its rows are committed."""
    warnings: Sequence[str] = ()


def jobs() -> list[Job]:
    return [
        Job(f"folder {name}", partial(sweep, name, source.folder), source.folder.every_seconds)
        for name, source in config.current().sources.items()
        if source.folder
    ]


def sweep(source: str, folder: Folder) -> None:
    """Imports the files that are ready, oldest first. If it raises, the file in hand stays for the next sweep."""
    inbox = config.beside_file(folder.path)
    try:
        if not (complete_files.ready(inbox, folder.settle_seconds) or paused_senders.changed(source, inbox)):
            return
        with leases.hold(f"folder {source}") as lease:
            for path, name in paused_senders.changed(source, inbox) if lease else []:
                log.info("file_resumed", source=source, file=printable(name))
                path.rename(_free_name(inbox / name))
                paused_senders.forget(source, path, inbox)
                _reason_for(path).unlink(missing_ok=True)
                _warnings_for(path).unlink(missing_ok=True)
            for path in complete_files.ready(inbox, folder.settle_seconds) if lease else []:
                with suppress(FileNotFoundError):
                    _take(path, source, folder.settle_seconds)
    except OSError as error:
        raise Outage(f"Cannot use {printable(str(error.filename or inbox))}: {error.strerror}.") from error


def _take(path: Path, source: str, settle_seconds: float) -> None:
    before = path.stat()
    if not complete_files.is_complete(path, settle_seconds):
        return
    (reason, warnings), is_continuation = _read(path, source)
    if _identity(path.stat()) != _identity(before):
        return
    (folder := path.parent / ("failed" if reason else "done")).mkdir(exist_ok=True)
    target = _free_name(folder / path.name)
    # Should its sender write to it or replace it from now on, the next sweep takes it back.
    paused_senders.remember(source, path, target, before, is_continuation)
    path.rename(target)
    if reason:
        log.error("file_refused", source=source, file=printable(path.name), reason=reason)
        totals.note_refused_file(source)
        with suppress(OSError):
            _reason_for(target).write_text(f"{reason}\n", "utf-8")
    if warnings:
        with suppress(OSError):
            _warnings_for(target).write_text("".join(f"{printable(each)}\n" for each in warnings), "utf-8")


def _read(path: Path, source: str) -> tuple[_Outcome, bool]:
    """What became of the file, and whether it was read as the rest of the last file of its name."""
    parts = paused_senders.beginning(source, path)
    if paused_senders.is_rest_of_a_line(path, parts):
        return _import([*parts, path], source), True
    if (alone := _import([path], source)).reason and paused_senders.is_rest(path, parts):
        joined = _import([*parts, path], source)
        return alone if joined.reason else joined, True
    return alone, False


def _import(parts: list[Path], source: str) -> _Outcome:
    path = parts[-1]
    try:
        with paused_senders.joined(parts) if len(parts) > 1 else path.open("rb") as file:
            done = import_file(file, path.name, source, Options(may_be_unfinished=True), by="watched folder")
    except FileRefused as refusal:
        return _Outcome(printable(f"{refusal} ({refusal.code})"))
    except PermissionError as error:
        return _Outcome(f"The file cannot be opened: {error.strerror}.")
    except (OSError, Outage, *DATABASE_AWAY):
        raise
    except Exception:
        # One file must not hold up all that come after it.
        log.exception("import_failed", source=source, file=printable(path.name))
        return _Outcome(
            "The import failed, and the log says why. Some rows may be stored: it is safe to put the file back."
        )
    report = done.to_json()
    if report["notes"] or report["skipped"]:
        log.info("file_notes", source=source, file=report["file"], notes=report["notes"], skipped=report["skippedRows"])
    if done.warnings:
        log.warning("total_differs", source=source, file=report["file"], warnings=done.warnings)
    return _Outcome(warnings=done.warnings)


def _identity(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_size, found.st_mtime_ns


def _reason_for(path: Path) -> Path:
    return path.with_name(f"{path.name}.error.txt")


def _warnings_for(path: Path) -> Path:
    return path.with_name(f"{path.name}.warning.txt")


def _free_name(wanted: Path) -> Path:
    """Never that of another file: a supplier may call each day's file the same."""
    target, numbers = wanted, count(2)
    while os.path.lexists(target):
        target = wanted.with_name(f"{wanted.stem[:_LONGEST_STEM]} ({next(numbers)}){wanted.suffix[:10]}")
    return target
