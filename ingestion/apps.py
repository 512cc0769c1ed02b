from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core import checks

from bunkerflow.messaging import streams
from bunkerflow.orders.regions import config as regions
from bunkerflow.orders.workflow import hooks as orders
from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics
from ingestion import config

if TYPE_CHECKING:
    import ingestion.channels.files.folder
    import ingestion.channels.kafka
    import ingestion.channels.orders
    import ingestion.channels.pull
    import ingestion.monitoring.configuration
    import ingestion.monitoring.metrics
else:
    ingestion = Lazy("ingestion")


class IngestionConfig(AppConfig):
    name = "ingestion"

    def ready(self) -> None:
        checks.register(config.check, "bunkerflow")
        roles.starts.add(ingestion.monitoring.configuration.record_if_changed)
        roles.jobs.add(ingestion.channels.pull.jobs)
        roles.jobs.add(ingestion.channels.files.folder.jobs)
        streams.subscriptions.add(ingestion.channels.kafka.subscriptions)
        orders.completed_trades.add(ingestion.channels.orders.accept_trade)
        orders.trade_comparers.add(ingestion.channels.orders.differences)
        regions.loaders.add(config.region)
        metrics.collectors.add(ingestion.monitoring.metrics.collect)
