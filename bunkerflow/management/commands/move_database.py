from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError, CommandParser
from django.db import Error, connection

from bunkerflow import environment
from bunkerflow.audit import trail
from bunkerflow.database import moving, retirement
from bunkerflow.database.outages import describe
from bunkerflow.management import base

_BAD_URL = "Give the target as postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded."


class Command(base.Command):
    help = "Moves the SQLite database, whole and checked, into an empty PostgreSQL database."
    applies_configuration = False

    def add_arguments(self, parser: CommandParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("url", nargs="?", metavar="URL", help="postgres://…; PGPASSWORD may give the password")
        which.add_argument("--reopen", action="store_true", help="let the SQLite database take writes again")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("Unset DATABASE_URL: this moves the SQLite database in BUNKERFLOW_HOME.")
        if not Path(connection.settings_dict["NAME"]).exists():
            raise CommandError(f"There is no {connection.settings_dict['NAME']} to move. Check BUNKERFLOW_HOME.")
        super().handle(*args, **options)

    def run(self, **options: Any) -> None:
        if options["reopen"]:
            retirement.reopen()
            trail.record(trail.COMMAND_LINE, "reopen", "the database", after="sqlite")
            rows, text = {}, "The SQLite database takes writes again."
        else:
            rows = _move(_target(options["url"]))
            text = (
                f"Moved and checked {sum(rows.values()):,} rows in {len(rows)} tables. The SQLite database now refuses "
                "writes. Set DATABASE_URL for every process, and start them again."
            )
        if options["json"]:
            self.print_json({"tables": rows})
        else:
            self.stdout.write(text)


def _target(url: str) -> dict[str, Any]:
    try:
        target = environment.postgres_database(url)
    except ImproperlyConfigured:
        raise CommandError(_BAD_URL) from None
    if not target.get("NAME"):
        raise CommandError(_BAD_URL)
    return target


def _move(target: dict[str, Any]) -> dict[str, int]:
    def record(alias: str, rows: dict[str, int]) -> None:
        after = {"host": target.get("HOST"), "database": target["NAME"], "rows": sum(rows.values())}
        trail.record(trail.COMMAND_LINE, "move", "the database", before="sqlite", after=after, using=alias)

    try:
        return moving.move(target, record)
    except moving.Refused as refusal:
        raise CommandError(f"Nothing was moved. {refusal}") from None
    except Error as error:
        raise CommandError(f"The move did not finish, and can be run again: {describe(error)}") from None
