from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base
from bunkerflow.messaging import destinations, routes


class Command(base.Command):
    help = "Stops using a broker. Until then, a process that lacks the broker's setting only queues for it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "names",
            nargs="+",
            choices=sorted(destinations.registered),
            metavar="DESTINATION",
            help="events and dead-letters, for Service Bus; orders, for Kafka",
        )

    def run(self, **options: Any) -> None:
        chosen = [destinations.registered[name] for name in options["names"]]
        for destination in chosen:
            if setting := destination.switched_on_by:
                raise CommandError(f"{setting} is set. Take it away from every process first, this one too.")
        routes.use_loopback(chosen, actor="command line")
        self.stdout.write(f"No broker is used for: {', '.join(options['names'])}.")
        self.stdout.write("If it still held messages, `bunkerflow reconcile --repair` delivers them.")
