from django.apps import AppConfig

from bunkerflow.messaging import destinations, roles
from bunkerflow.web import metrics


class LandingConfig(AppConfig):
    name = "landing"

    def ready(self) -> None:
        destinations.register(destinations.Destination(destinations.EVENTS, "landing.store.land_messages"))
        roles.workers.add("landing.lake.writer.workers")
        roles.catch_ups.add("landing.lake.writer.catch_up")
        metrics.collectors.add("landing.metrics.collect")
