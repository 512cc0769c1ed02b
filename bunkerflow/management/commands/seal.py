from bunkerflow.audit.sealing import sealer
from bunkerflow.management.base import WorkerCommand
from bunkerflow.runtime.roles import Worker


class Command(WorkerCommand):
    help = "Adds events, acts and order steps to the audit log, and signs its checkpoints."

    def workers(self) -> list[Worker]:
        return sealer.workers()
