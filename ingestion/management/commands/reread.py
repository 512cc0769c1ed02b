from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.contract import printable
from bunkerflow.contract.problems import quote
from bunkerflow.management import base
from bunkerflow.runtime import roles
from ingestion import config
from ingestion.repair import rereading


class Command(base.Command):
    help = (
        "Reads the stored input of a source's trades again, after it has declared its kind of document. "
        "The exit status is 1 if some could not be read, and were left as they are."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="its name in the configuration file")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        source = options["source"].strip().lower()
        if source not in config.current().documents:
            raise CommandError(
                f"{quote(source)} declares no document in the configuration, so nothing new can be read."
            )
        report = rereading.reread(source)
        roles.catch_up()
        if options["json"]:
            self.print_json(report.to_json())
        else:
            for example in report.examples:
                self.stdout.write(printable.of_value(example))
            self.stdout.write(f"{source}: {report.amended:,} amended, {report.unchanged:,} unchanged")
        if report.left:
            reasons = "; ".join(f"{count:,}, because {reason}" for reason, count in report.left.items())
            raise CommandError(
                f"Some trades were left as they are: {reasons}. Import or pull them again, or correct them."
            )
