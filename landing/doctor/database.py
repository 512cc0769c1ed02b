"""The database: reaching it, its schema, and the right to write."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from django.db import Error, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Now

from bunkerflow.database.outages import describe
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.models import Lease
from landing.doctor.checking import Check, Doubt

_OLDEST_POSTGRES = 14


def checks() -> Iterator[Check]:
    yield Check("Database", _access)
    yield Check("Migrations", _migrations)


def is_new() -> bool:
    """Asks without connecting to SQLite's missing file, which would make it. Raises `django.db.Error`."""
    if connection.vendor == "sqlite":
        path = Path(connection.settings_dict["NAME"])
        if not (path.exists() and path.stat().st_size):
            return True
    return not MigrationRecorder(connection).has_table()


def is_current() -> bool:
    """Says whether this version's models can be queried."""
    try:
        return not is_new() and _differences() == (0, 0)
    except (Error, OSError):
        return False


def is_in_doubt() -> bool:
    """Says whether it may hold data that cannot be queried now."""
    try:
        return not (is_new() or is_current())
    except (Error, OSError):
        return True


def _access() -> str:
    try:
        return _postgres() if connection.vendor == "postgresql" else _sqlite()
    except PermissionError as error:
        raise Outage(f"Cannot use {error.filename}: {error.strerror}. Run this as the home's owner.") from None
    except Error as error:
        advice = "Check DATABASE_URL, and that the server runs and takes writes."
        if connection.vendor == "sqlite":
            advice = f"Check the owner of {connection.settings_dict['NAME']}; if it is damaged, restore a backup."
        raise Outage(f"{describe(error).rstrip('.')}. {advice}") from None


def _sqlite() -> str:
    if is_new():
        return f"SQLite, to be made at {connection.settings_dict['NAME']} by the first start."
    _write_and_roll_back()
    return f"SQLite at {connection.settings_dict['NAME']} can be read and written."


def _postgres() -> str:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_version_num')::int / 10000, current_database(), current_user,"
            " current_setting('transaction_read_only') = 'on', has_schema_privilege(current_schema(), 'CREATE')"
        )
        version, name, user, is_read_only, may_create = cursor.fetchone()
        cursor.execute(
            "SELECT DISTINCT relname FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS wanted"
            " WHERE relname = ANY(%s) AND pg_table_is_visible(oid) AND NOT has_table_privilege(oid, wanted) ORDER BY 1",
            [connection.introspection.django_table_names()],
        )
        closed = [table for (table,) in cursor.fetchall()]
    if version < _OLDEST_POSTGRES:
        raise Outage(f"This is PostgreSQL {version}. Upgrade it to {_OLDEST_POSTGRES} or later.")
    if is_read_only:
        raise Outage(f"{name} takes no writes. Point DATABASE_URL at the primary server.")
    if closed:
        raise Outage(f"{user} lacks rights on {len(closed)} tables, such as {closed[0]}. Make it their owner.")
    if not (may_create or is_current()):
        raise Outage(f"{user} may not create tables in {name}. GRANT CREATE ON SCHEMA public TO {user}.")
    if not is_new():
        _write_and_roll_back()
    return f"PostgreSQL {version}: {user} can read and write {name}."


def _write_and_roll_back() -> None:
    with transaction.atomic():
        Lease.objects.bulk_create([Lease(name=uuid4().hex, holder="doctor", expires_at=Now())])
        transaction.set_rollback(True)


def _migrations() -> str:
    try:
        if is_new():
            return "The database is empty. The first start makes its tables."
        pending, unknown = _differences()
    except (Error, OSError):
        raise Doubt("Not tried, since the database cannot be read.") from None
    if unknown:
        raise Outage(f"The database has {unknown} migrations of a later version. Upgrade BunkerFlow here too.")
    if pending:
        raise Doubt(f"{pending} are pending, and the next start applies them. Back the database up first.")
    return "The schema is this version's."


def _differences() -> tuple[int, int]:
    """Counts the migrations that the database lacks, and those that this version does."""
    known = {*MigrationLoader(None).disk_migrations}
    applied = {*MigrationRecorder(connection).applied_migrations()}
    apps = {app for app, _ in known}
    return len(known - applied), sum(app in apps for app, _ in applied - known)
