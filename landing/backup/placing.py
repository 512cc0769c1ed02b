"""Puts a backup's files where the settings want them. What was there is moved aside, and never deleted."""

import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from zipfile import ZipFile

from django.utils import timezone

from bunkerflow.audit.models import Log
from bunkerflow.audit.sealing import vault
from bunkerflow.audit.tlog import notes
from bunkerflow.management import interrupts
from landing.backup import parts
from landing.backup.archive import Refused
from landing.backup.parts import Part
from landing.lake import folder


def in_the_way(chosen: Iterable[Part]) -> list[Path]:
    return [each for part in chosen for each in part.entries() if each.is_dir() or each.stat().st_size]


def place(archive: ZipFile, names: Iterable[str], chosen: list[Part]) -> Path | None:
    """Returns the folder that has what was in the way. `chosen` begins with the home.

    All is unpacked before anything moves, so a full disk changes nothing. The database leaves first and comes last,
    so that whatever a crash leaves in between is never taken for a whole installation.
    """
    with ExitStack() as cleanup:
        for part in chosen:
            shutil.rmtree(_staging(part), ignore_errors=True)  # a killed restore's
            part.folder.mkdir(0o700, parents=True, exist_ok=True)
            _staging(part).mkdir(0o700)
            cleanup.callback(shutil.rmtree, _staging(part))
            for name, target in _members(part, names):
                _unpack(archive, name, target)
        _carry_over_audit_log(parts.audit())
        with interrupts.deferred():
            aside = _move_aside(chosen)
            for part in reversed(chosen):
                for entry in sorted(_staging(part).iterdir(), key=lambda each: each.name == parts.DATABASE):
                    entry.replace(part.folder / entry.name)
                folder.sync(part.folder)
    return aside


def refuse_while_in_use(database: Path) -> None:
    """Every connection to a database in WAL mode holds a shared lock, even an idle one."""
    if not database.exists():
        return
    try:
        with closing(sqlite3.connect(database, timeout=0)) as probe:
            probe.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:  # one that is damaged is why people restore
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise Refused(f"Another process has {database} open. Stop BunkerFlow first.") from None


def _staging(part: Part) -> Path:
    """Inside the part's folder, which may be a volume of its own."""
    return part.folder / f".restoring-{part.name}"


def _members(part: Part, names: Iterable[str]) -> Iterable[tuple[str, Path]]:
    for name in names:
        path = PurePosixPath(name)
        if path.is_relative_to(part.name) and (inner := path.relative_to(part.name).parts) and part.owns(inner[0]):
            yield name, _staging(part).joinpath(*inner)


def _unpack(archive: ZipFile, name: str, target: Path) -> None:
    for parent in reversed(target.parents):
        if not parent.exists():
            parent.mkdir(0o700)
    target.touch(0o600)
    with archive.open(name) as member, target.open("wb") as file:
        shutil.copyfileobj(member, file, 2**20)
        file.flush()
        os.fsync(file.fileno())
    folder.sync(target.parent)


def _carry_over_audit_log(audit: Part) -> None:
    """Keeps this machine's last checkpoint and later keys, if they are of the backup's installation.

    Putting the older checkpoint back would let the log sign one that contradicts it.
    """
    staged = _staging(audit)
    if not (name := _key_name(audit.folder)) or _key_name(staged) not in (name, ""):
        return
    if not _key_name(staged) and not {*_keys(staged)} & {*_keys(audit.folder)}:
        return
    keys = [*(each for each in _keys(audit.folder) if each not in _keys(staged)), *_keys(staged)]
    for entry in audit.entries():
        (staged / entry.name).touch(0o600)
        with (staged / entry.name).open("wb") as file:
            file.write("".join(f"{key}\n" for key in keys).encode() if entry.name == vault.KEYS else entry.read_bytes())
            file.flush()
            os.fsync(file.fileno())


def _key_name(audit_folder: Path) -> str:
    with suppress(FileNotFoundError, UnicodeError, notes.Invalid):
        return Log(origin=notes.read((audit_folder / vault.CHECKPOINT).read_text("utf-8-sig")).origin).key_name
    return ""


def _keys(audit_folder: Path) -> list[str]:
    return path.read_text("utf-8-sig", "replace").split() if (path := audit_folder / vault.KEYS).exists() else []


def _move_aside(chosen: list[Part]) -> Path | None:
    if not in_the_way(chosen):
        return None
    aside = Path(mkdtemp(prefix=f"before-restore-{timezone.now():%Y%m%dT%H%M%SZ}-", dir=chosen[0].folder))
    try:
        for part in chosen:
            for entry in part.entries():
                (aside / part.name).mkdir(0o700, exist_ok=True)
                shutil.move(entry, aside / part.name / entry.name)
    except OSError as error:
        raise Refused(
            f"Moving to {aside} stopped: {error}. Nothing is lost, and the restore can be run again."
        ) from None
    folder.sync(aside)
    return aside
