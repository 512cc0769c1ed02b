from argparse import ArgumentTypeError
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from bunkerflow.management.base import WorkerCommand
from bunkerflow.runtime.roles import Worker
from landing.bus import roles

_MOST_RECEIVERS = 64


def _receiver_count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= _MOST_RECEIVERS:
        raise ArgumentTypeError(f"must be a number from 1 to {_MOST_RECEIVERS}")
    return int(text)


class Command(WorkerCommand):
    help = "Lands the events of the Service Bus subscription, and drains its dead-letter queue."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--receivers",
            type=_receiver_count,
            default=roles.RECEIVERS,
            help=f"receivers to run, each with a connection to the bus and one to the database ({roles.RECEIVERS})",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SERVICEBUS_LISTEN:
            raise CommandError("Set SERVICEBUS_LISTEN to a connection string. In loopback mode the relay lands events.")
        self._receivers: int = options["receivers"]
        super().handle(*args, **options)

    def workers(self) -> list[Worker]:
        return roles.workers(self._receivers)
