from django.apps import AppConfig
from django.core import checks

from bunkerflow.messaging import roles
from bunkerflow.web import metrics
from ingestion import config


class IngestionConfig(AppConfig):
    name = "ingestion"

    def ready(self) -> None:
        checks.register(config.check, "bunkerflow")
        roles.jobs.add("ingestion.channels.pull.jobs")
        metrics.collectors.add("ingestion.metrics.collect")
