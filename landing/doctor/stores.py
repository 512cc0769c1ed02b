"""What is kept outside the database: the home, the lake, and the audit log's keys."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from django.conf import settings

from bunkerflow import home
from bunkerflow.audit.models import Log
from bunkerflow.audit.sealing import vault
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.tree import Damaged, Tree
from bunkerflow.runtime.loop import Outage
from landing.deals.upkeep import dataset
from landing.doctor import database
from landing.doctor.checking import Check, Doubt
from landing.lake import documents, layout, storage, tie
from landing.lake.accounting import Unaccounted
from landing.models import LakeDate, LakeTie, LandedEvent

_LITTLE_ROOM_BYTES = 500e6


def checks() -> Iterator[Check]:
    if home.is_needed():
        yield Check("Home", _home)
    yield Check("Lake", _lake)
    yield Check("Audit log", _audit_log)


def try_folder(folder: Path) -> None:
    """Raises `Outage` unless files can be listed and written there, or the folder can be made."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        next(nearest.iterdir(), None)
        with TemporaryFile(dir=nearest, prefix=".", buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        verb = "write in" if nearest == folder else "make"
        raise Outage(f"Cannot {verb} {folder}: {error.strerror}. Check the path, its owner and its disk.") from None
    if (free := shutil.disk_usage(nearest).free) < _LITTLE_ROOM_BYTES:
        raise Doubt(f"The disk of {folder} has only {free / 1e6:,.0f} MB free. Make room.")


def _home() -> str:
    folder = Path(settings.BUNKERFLOW_HOME)
    try_folder(folder)
    if not (key := folder / "secret_key").exists():
        return f"{folder} can be {'written' if folder.exists() else 'made'}."
    if not (os.access(key, os.R_OK) and key.read_bytes().strip()):
        raise Outage(f"{key} is empty or cannot be read. Restore it, or delete it, which signs everyone out.")
    return f"{folder} can be written, and has its secret key."


def _lake() -> str:
    if refusals := storage.check():
        raise Outage(refusals[0].msg)
    location, is_bucket = settings.BUNKERFLOW_LAKE.partition("?")[0], "://" in settings.BUNKERFLOW_LAKE
    try:
        files = storage.configured()
        dates = len(layout.folders(files))
        if is_bucket:
            _try_bucket(files)
        _check_tie(files, dates)
    except OSError as error:
        raise Outage(f"{str(error).rstrip('.')}. Check BUNKERFLOW_LAKE, and the rights on it.") from None
    if not is_bucket:
        for folder in (location, *map(storage.location_beside, (documents.NAME, dataset.NAME))):
            try_folder(Path(folder).expanduser())
    return f"{location} can be read and written. Dates: {dates:,}."


def _try_bucket(files: storage.Storage) -> None:
    """A store tells of the right to write only by letting one write. Readers skip a name with a dot."""
    files.replace(name := f".bunkerflow-doctor-{uuid4().hex}", b"?")
    try:
        files.read(name)
    finally:
        files.delete(name)


def _check_tie(files: storage.Storage, dates: int) -> None:
    if not database.is_current():
        if dates and not database.is_in_doubt():
            raise Unaccounted("the lake", "has events, and the database is empty")
    elif disputed := LakeTie.get().disputed_file:
        raise Unaccounted(disputed, "holds what this database does not account for")
    elif dates and not LandedEvent.objects.exists() and layout.all_files(files):
        raise Unaccounted("the lake", "has events, and the database has none")
    elif (dates or LakeDate.objects.exists()) and not tie.holds(files):
        raise Doubt("This is not the lake as the database left it. Check BUNKERFLOW_LAKE, then `bunkerflow reconcile`.")


def _audit_log() -> str:
    kept = vault.last_note()  # before the log, so that a running sealer cannot put it ahead
    log = (database.is_current() and Log.current()) or Log(origin="bunkerflow")
    keys = vault.verifiers(log.key_name)
    if database.is_in_doubt():
        raise Doubt("The key was not compared with the log, since the database is outdated or cannot be read.")
    if log.stopped_by:
        raise Outage(log.stopped_by)
    if log.checkpoint and not keys:
        missing = f"There is no signing key in {vault.folder()} or BUNKERFLOW_AUDIT_KEYS."
        if not home.is_needed():
            raise Doubt(f"{missing} Only the sealer needs it, so run this there too.")
        raise Outage(f"{missing} Put it back.")
    try:
        if log.checkpoint:
            notes.verify(log.checkpoint, keys)
        if kept and not Tree(log).extends(notes.read(kept)):
            raise Outage("The database is older than the last checkpoint. Restore a newer one, or run `audit restart`.")
    except (notes.Invalid, Damaged) as error:
        raise Outage(f"{error} Check BUNKERFLOW_AUDIT_FOLDER and its keys, then `bunkerflow audit verify`.") from None
    try_folder(vault.folder())
    if log.checkpoint:
        return f"The signing key is this log's. Leaves: {log.size:,}."
    return "The signing key is well formed." if keys else f"The first sealer will make a key in {vault.folder()}."
