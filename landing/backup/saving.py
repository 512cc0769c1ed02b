"""Makes a backup while writers go on. It takes no lock, and neither migrates nor changes what it copies.

The order of copying makes it consistent. The lake and the audit log's checkpoint only ever follow the database, so
they come before its snapshot, which then accounts for both. The keys come after, so that none is missing which has
signed. The lake's tie is left out: the first writer after a restore therefore checks every date, and completes those
that had moved on.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from django.conf import settings
from django.db import connection
from django.utils import timezone

from bunkerflow.audit.sealing import vault
from bunkerflow.database import retirement
from bunkerflow.runtime.models import Lease
from ingestion import config
from landing.backup import archive, parts
from landing.backup.archive import Manifest, Refused
from landing.deals.models import StaleDate
from landing.lake import folder
from landing.models import LandedEvent


class Saved(NamedTuple):
    path: Path
    manifest: Manifest
    left_out: list[str]


def back_up(target: Path) -> Saved:
    """Returns once the file is on disk and has been read back. A folder as `target` gets a file named by the time."""
    database, path = Path(connection.settings_dict["NAME"]), target
    try:
        _refuse_other_databases(database)
        if target.is_dir():
            path = target / f"bunkerflow-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
        _refuse_to_overwrite(path)
        if path.resolve().is_relative_to((parts.home().folder / parts.SET_ASIDE).resolve()):
            raise Refused(f"{path.parent} is itself backed up. Name another folder, best on another disk.")
        with TemporaryDirectory(prefix=f".{path.name}.", suffix=".draft", dir=path.parent) as scratch:
            draft = Path(scratch, "backup.zip")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w") as zipped:
                    _write(archive.Writer(zipped), database, Path(scratch, parts.DATABASE))
                file.flush()
                os.fsync(file.fileno())
            with archive.checked(draft) as (_, manifest):
                _refuse_to_overwrite(path)
            draft.rename(path)
        folder.sync(path.parent)
    except OSError as error:
        place = path.parent if ".draft" in str(error.filename or ".draft") else error.filename
        raise Refused(f"No backup was made: {place}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Refused(f"No backup was made: {database} could not be copied to {path.parent}: {error}.") from None
    return Saved(path, manifest, list(_left_out()))


def _refuse_other_databases(database: Path) -> None:
    if connection.vendor != "sqlite":
        raise Refused(
            "DATABASE_URL names a PostgreSQL database, which needs its own tool: "
            f'`pg_dump --format custom "$DATABASE_URL" > backup.dump`. Copy {vault.folder()} just before that, and '
            "keep the secret key and the configuration file. The lake can be made again from the dump."
        )
    if not (database.is_file() and database.stat().st_size):
        raise Refused(f"There is no database to back up at {database}. Check BUNKERFLOW_HOME.")


def _refuse_to_overwrite(path: Path) -> None:
    if os.path.lexists(path):
        raise Refused(f"{path} exists, and is not overwritten. Give another name, or a folder.")


def _write(writer: archive.Writer, database: Path, snapshot: Path) -> None:
    home, audit = parts.home(), parts.audit()
    for lake in parts.lake():
        _copy(writer, lake, (each for each in _files(lake.entries()) if each.suffix == ".parquet"))
    _copy(writer, audit, [each for each in audit.entries() if each.name != vault.KEYS])
    made_at, events = _take_snapshot(database, snapshot)
    with snapshot.open("rb") as file:
        writer.add(parts.DATABASE, file)
    snapshot.unlink()
    _copy(writer, audit, [audit.folder / vault.KEYS])
    _copy(writer, home, _files([home.folder / parts.SECRET_KEY, home.folder / parts.SET_ASIDE]))
    if settings.BUNKERFLOW_CONFIG or config.file_path().exists():
        with config.file_path().open("rb") as file:
            writer.add(parts.CONFIGURATION, file)
    writer.finish(made_at, events)


def _files(entries: Iterable[Path]) -> Iterator[Path]:
    for entry in entries:
        yield from _files(sorted(entry.iterdir())) if entry.is_dir() else [entry]


def _copy(writer: archive.Writer, part: parts.Part, files: Iterable[Path]) -> None:
    for path in files:
        with suppress(FileNotFoundError), path.open("rb") as file:  # a writer may have removed it
            writer.add((part.name / path.relative_to(part.folder)).as_posix(), file)


def _take_snapshot(database: Path, snapshot: Path) -> tuple[datetime, int]:
    """Copies one moment of the database, and checks the copy. Returns that moment, and how many events it has."""
    with closing(sqlite3.connect(database, timeout=30)) as source, closing(sqlite3.connect(snapshot)) as copy:
        made_at = timezone.now()
        source.backup(copy)
        copy.execute("PRAGMA journal_mode=OFF")
        if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Refused(f"No backup was made: {database} is damaged ({' '.join(verdict.split())}). Keep older ones.")
        names = {name for (name,) in copy.execute("SELECT name FROM sqlite_master")}
        if any(name.startswith(retirement.TRIGGER_PREFIX) for name in names):
            raise Refused(f"{database} was moved to PostgreSQL, and is out of date. Back that up, with pg_dump.")
        if LandedEvent._meta.db_table not in names:
            raise Refused(f"{database} is not a BunkerFlow database, or has never been used. Check BUNKERFLOW_HOME.")
        with copy:
            copy.execute(f"DELETE FROM {Lease._meta.db_table}")  # their holders will not be there
            if StaleDate._meta.db_table in names:  # has all the deals' files made again
                copy.execute(f"INSERT INTO {StaleDate._meta.db_table} (date) VALUES (NULL)")
        return made_at, copy.execute(f"SELECT count(*) FROM {LandedEvent._meta.db_table}").fetchone()[0]


def _left_out() -> Iterator[str]:
    if not parts.lake():
        yield (
            "The lake is in object storage, and is not in the backup. Protect it with the store's own versioning or "
            "replication. A restore can also make it again from the database."
        )
    for name in ("BUNKERFLOW_SECRET_KEY", "BUNKERFLOW_AUDIT_KEYS", "BUNKERFLOW_PORTS"):
        if os.environ.get(name):
            yield f"What {name} gives is not in the backup. Keep it yourself."
