"""Brings the database up to this version's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import iter_modules

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

_MIGRATION_LOCK = 0x62756E6B6572


def migrate() -> None:
    """Applies the pending migrations. Many processes may call it at once: one migrates while the others wait."""
    with _alone():
        if _migration_files() <= MigrationRecorder(connection).applied_migrations().keys():
            return
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _migration_files() -> set[tuple[str, str]]:
    """Lists the migrations by app and name. Django would import them all, at every start."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in iter_modules([str(Path(app.path, "migrations"))])
    }


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(f"{connection.settings_dict['NAME']}.lock"):
            # The mode stays with the file. Two connections that switch it together fail instead of waiting.
            connection.cursor().execute("PRAGMA journal_mode=WAL")
            yield
        return
    # A transaction's lock, on a connection of its own, also works through a transaction-mode pooler.
    guard = connection.copy()
    try:
        guard.set_autocommit(False)
        guard.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        yield
    finally:
        guard.close()
