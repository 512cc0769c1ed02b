from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base
from bunkerflow.messaging import roles
from ingestion import config
from ingestion.channels.pull import pull


class Command(base.Command):
    help = "Pulls one source now."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="its name in the configuration file")
        parser.add_argument("--json", action="store_true", help="print the counts as JSON")

    def run(self, **options: Any) -> None:
        name, sources = options["source"].strip().lower(), config.current().sources
        settings = config.current().source(name).pull
        if settings is None:
            pulled = ", ".join(other for other, source in sources.items() if source.pull) or "none"
            raise CommandError(f"The configuration has no [sources.{name}.pull]. Pulled sources: {pulled}.")
        counts = pull(name, settings)
        roles.catch_up()
        if options["json"]:
            self.print_json(counts.to_json())
        else:
            self.stdout.write(f"{name}: {counts}")
