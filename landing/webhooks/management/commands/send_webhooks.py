from bunkerflow.management import base
from bunkerflow.runtime.roles import Worker
from landing.webhooks import roles


class Command(base.WorkerCommand):
    help = "Sends trades, breaks and alerts to the configured webhooks."

    def workers(self) -> list[Worker]:
        return roles.workers()
