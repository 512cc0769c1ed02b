from bunkerflow.management.base import WorkerCommand
from bunkerflow.messaging import relay
from bunkerflow.runtime.roles import Worker


class Command(WorkerCommand):
    help = "Publishes the outbox to the bus."

    def workers(self) -> list[Worker]:
        return relay.workers()
