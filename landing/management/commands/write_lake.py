from bunkerflow.management.base import WorkerCommand
from bunkerflow.messaging.roles import Worker
from landing.lake import writer


class Command(WorkerCommand):
    help = "Writes landed events to the lake."

    def workers(self) -> list[Worker]:
        return writer.workers()
