from bunkerflow.management import base
from bunkerflow.runtime.roles import Worker
from landing.deals.upkeep import dataset, following


class Command(base.WorkerCommand):
    help = "Matches landed documents into deals, and writes the deals to Parquet."

    def workers(self) -> list[Worker]:
        return [*following.workers(), *dataset.workers()]
