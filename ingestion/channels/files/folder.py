"""A watched folder: each file is imported once it is completely written, then moved to `done` or `failed`."""

import os
import signal
import stat
import sys
import zipfile
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import structlog

from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.messaging import leases
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.roles import Job
from ingestion import config
from ingestion.causes import printable
from ingestion.channels.files.importing import import_file
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import FileRefused
from ingestion.config.folder import Folder

if sys.platform == "linux":
    import fcntl

log = structlog.get_logger(__name__)

_NOT_FOR_US = (".", "~", "thumbs.db", "desktop.ini")
_STILL_ARRIVING = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", "~")
_PATIENCE_WITH_AN_OPEN_END = 3
_LONGEST_STEM = 50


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
        if not _ready(inbox, folder.settle_seconds):
            return
        with leases.hold(f"folder {source}") as lease:
            for path in _ready(inbox, folder.settle_seconds) if lease else []:
                with suppress(FileNotFoundError):
                    _take(path, source, folder.settle_seconds)
    except OSError as error:
        raise Outage(f"Cannot use {printable(str(error.filename or inbox))}: {error.strerror}.") from error


def _ready(inbox: Path, settle_seconds: float) -> list[Path]:
    (inbox / "done").mkdir(parents=True, exist_ok=True)
    names = ((path, path.name.lower()) for path in inbox.iterdir())
    arrivals = []
    for path in (
        path for path, name in names if not name.startswith(_NOT_FOR_US) and not name.endswith(_STILL_ARRIVING)
    ):
        with suppress(FileNotFoundError):
            # A link could lead to any file that this process may read.
            if stat.S_ISREG((found := path.lstat()).st_mode) and _is_complete(path, settle_seconds):
                arrivals.append((found.st_mtime_ns, path))
    return [path for _, path in sorted(arrivals)]


def _is_complete(path: Path, settle_seconds: float) -> bool:
    found = path.stat()
    # A network share has a clock of its own, and a copy may keep its original's modification time.
    os.utime(clock := path.parent / "done")
    quiet_for = clock.stat().st_mtime - found.st_ctime
    if quiet_for < settle_seconds:
        return False
    try:
        file = path.open("rb")
    except PermissionError:
        return True  # it fails in its turn, with that reason
    with file:
        if _is_open_for_writing(file.fileno()):
            return False
        file.seek(max(0, found.st_size - 2))
        has_an_end = file.read().strip(b"\0").endswith((b"\n", b"\r", b"]", b"}")) or zipfile.is_zipfile(file)
    return has_an_end or quiet_for >= _PATIENCE_WITH_AN_OPEN_END * settle_seconds


def _is_open_for_writing(descriptor: int) -> bool:
    """Linux grants no read lease while a writer has the file open. Where it cannot tell, the wait must do."""
    if sys.platform == "linux":
        try:
            # A writer that came during the lease would raise SIGIO, which ends a process. SIGURG is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def _take(path: Path, source: str, settle_seconds: float) -> None:
    before = _identity(path)
    if not _is_complete(path, settle_seconds):
        return
    reason = _import(path, source)
    if _identity(path) != before:
        return
    moved = _move(path, path.parent / ("failed" if reason else "done"))
    if _identity(moved) != before:
        # Its sender replaced it at that very moment, so this one has not been read.
        _move(moved, path.parent)
    elif reason:
        log.error("file_refused", source=source, file=printable(path.name), reason=reason)
        with suppress(OSError):
            moved.with_name(f"{moved.name}.error.txt").write_text(f"{reason}\n", "utf-8")


def _import(path: Path, source: str) -> str | None:
    """Why the file could not be imported, or None once all its rows are committed."""
    try:
        with path.open("rb") as file:
            report = import_file(file, path.name, source, Options()).to_json()
    except FileRefused as refusal:
        return printable(str(refusal))
    except PermissionError as error:
        return f"The file cannot be opened: {error.strerror}."
    except (OSError, Outage, *DATABASE_AWAY):
        raise
    except Exception:
        # One file must not hold up all that come after it.
        log.exception("import_failed", source=source, file=printable(path.name))
        return "The import failed, and the log says why. Some rows may be stored: it is safe to put the file back."
    if report["notes"] or report["skipped"]:
        log.info("file_notes", source=source, file=report["file"], notes=report["notes"], skipped=report["skippedRows"])
    return None


def _identity(path: Path) -> tuple[int, int, int]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


def _move(path: Path, folder: Path) -> Path:
    """Never over another file: a supplier may call each day's file the same."""
    folder.mkdir(exist_ok=True)
    target, numbers = folder / path.name, count(2)
    while os.path.lexists(target):
        target = folder / f"{path.stem[:_LONGEST_STEM]} ({next(numbers)}){path.suffix[:10]}"
    return path.rename(target)
