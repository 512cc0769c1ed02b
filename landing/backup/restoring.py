"""Restores a backup, brings its stores into step, and proves them as `reconcile` and `audit verify` do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from filelock import FileLock

from bunkerflow import home
from bunkerflow.audit import trail, upkeep
from bunkerflow.audit.sealing import vault
from bunkerflow.audit.verifying import verification
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.management.base import CHECK_TAG
from bunkerflow.messaging import destinations, relay, routes
from bunkerflow.orders.models import Standing
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from ingestion import config
from landing.backup import archive, parts, placing
from landing.backup.archive import Manifest, Refused
from landing.deals.upkeep import dataset
from landing.lake import writer
from landing.reconcile import check, repair
from landing.reconcile.findings import EVERY_DATE


@dataclass
class Restored:
    manifest: Manifest
    set_aside: Path | None = None
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why the restored stores are not proven."""


def inspect(path: Path) -> Manifest:
    """Checks a backup, and touches nothing else. Raises `Refused`."""
    try:
        with archive.checked(path) as (_, manifest):
            return manifest
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


def restore(path: Path, *, sets_aside: bool, keeps_lake: bool) -> Restored:
    """Raises `Refused` if the files were not put in place."""
    if connection.vendor != "sqlite":
        raise Refused(
            "DATABASE_URL names a PostgreSQL database, which is restored with `pg_restore`. To bring this backup "
            "there, restore it with DATABASE_URL unset, and then run `bunkerflow move_database`."
        )
    if not (parts.lake() or keeps_lake):
        raise Refused(
            "BUNKERFLOW_LAKE is in object storage, which a restore cannot set aside. Add --keep-lake to go on with "
            "that lake and write to it. For a trial, unset BUNKERFLOW_LAKE."
        )
    try:
        with archive.checked(path) as (zipped, manifest):
            restored, last_note = Restored(manifest), vault.last_note()
            restored.set_aside = _put_in_place(zipped, manifest, sets_aside or keeps_lake, keeps_lake)
            restored.notes += _restore_configuration(zipped, manifest)
    except OSError as error:
        raise Refused(
            f"Nothing was restored: {error.filename or settings.BUNKERFLOW_HOME}: {error.strerror}."
        ) from None
    try:
        _settle(restored, keeps_lake, last_note)
    except (Outage, ImproperlyConfigured, *DATABASE_AWAY) as error:
        restored.problems.append(f"{error} Once that is mended, run `bunkerflow reconcile --repair`.")
    return restored


def _put_in_place(zipped: ZipFile, manifest: Manifest, sets_aside: bool, keeps_lake: bool) -> Path | None:
    chosen = [parts.home(), parts.audit(), *([] if keeps_lake else parts.lake())]
    if parts.DATABASE not in manifest.files:
        raise Refused("The archive has no database, so it is no backup.")
    if not sets_aside and (present := placing.in_the_way(chosen)):
        raise Refused(
            f"Nothing was restored: {present[0]} is there, and may be newer than the backup. Name an empty "
            "BUNKERFLOW_HOME, or add --set-aside to move what is there out of the way. --keep-lake does that too, "
            "but keeps the lake and takes its newer events back."
        )
    home.make(folder := chosen[0].folder, holds_lake=False)
    with FileLock(folder / f"{parts.DATABASE}.lock", mode=0o600):  # every start waits for it
        connection.close()
        placing.refuse_while_in_use(folder / parts.DATABASE)
        return placing.place(zipped, manifest.files, chosen)


def _restore_configuration(zipped: ZipFile, manifest: Manifest) -> Iterator[str]:
    """Without its file, an installation would read sources by the defaults, and a region would forget its peers."""
    if parts.CONFIGURATION not in manifest.files:
        return
    path, content = config.file_path().absolute(), zipped.read(parts.CONFIGURATION)
    try:
        if not path.exists():
            path.touch(0o600)
            path.write_bytes(content)
            yield f"The configuration file is back at {path}."
        elif path.read_bytes() != content:
            yield f"{path} was kept, though it differs from the {parts.CONFIGURATION} in the archive."
    except OSError as error:
        yield f"Cannot use {path}: {error.strerror}. Unzip {parts.CONFIGURATION} from the archive before you start."


def _settle(restored: Restored, keeps_lake: bool, last_note: str) -> None:
    checks.run_checks(tags=[CHECK_TAG])
    routes.join()
    with leases.wait_for(writer.UPKEEP):
        if keeps_lake:
            repairs = repair.mend(EVERY_DATE)
            restored.notes.append(f"Events taken back from the lake: {repairs.taken_back:,}.")
            restored.problems += [
                f"Rows of {name} were unsound, and were set aside." for name in repairs.not_taken_back
            ]
        relay.drain(destinations.EVENTS)
        writer.check_tie()
        writer.FOLLOWER.catch_up()
        dataset.catch_up()
        with check.judged(EVERY_DATE) as sheet:
            if found := sheet.count("findings"):
                restored.problems.append(f"Discrepancies: {found:,}. To mend them: bunkerflow reconcile --repair")
    _settle_audit_log(restored, last_note)
    if Standing.objects.exists():
        restored.notes.append("This region sells again once its peers have told it what it did after the backup.")


def _settle_audit_log(restored: Restored, last_note: str) -> None:
    made_at = f"{restored.manifest.made_at_utc:%Y-%m-%d %H:%M:%S} UTC"
    with verification.verify() as verdict:
        problems = {finding.problem for finding in verdict.findings()}
    if last_note and last_note == vault.last_note() and "contradicts_kept" in problems:
        upkeep.restart(trail.COMMAND_LINE, f"Restored the backup of {made_at}.")
        restored.notes.append(
            "The audit log had been signed further than the backup, so a new log was opened that names the old. "
            "Tell whoever holds a checkpoint."
        )
        with verification.verify() as verdict:
            problems = {finding.problem for finding in verdict.findings()}
    else:
        restored.notes.append(
            f"If someone holds an audit checkpoint from after {made_at}, run `bunkerflow audit restart` before you "
            "start, or the log will contradict it."
        )
    if problems:
        restored.problems.append("The audit log does not verify. To see why: bunkerflow audit verify")
