from typing import Any

from django.core.management.base import CommandParser

from bunkerflow.management import base
from bunkerflow.runtime.roles import Worker
from landing.lake import writer
from landing.reconcile import repair


class Command(base.WorkerCommand):
    help = "Writes landed events to the lake."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--rebuild", action="store_true", help="make the whole lake again, then exit")

    def handle(self, *args: Any, **options: Any) -> None:
        (base.Command if options["rebuild"] else base.WorkerCommand).handle(self, *args, **options)

    def workers(self) -> list[Worker]:
        return writer.workers()

    def run(self, **options: Any) -> None:
        self.stdout.write(f"The lake was made again from the query store. Dates: {repair.rebuild():,}.")
