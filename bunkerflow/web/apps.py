from django.apps import AppConfig

from bunkerflow.web import metrics


class WebConfig(AppConfig):
    name = "bunkerflow.web"

    def ready(self) -> None:
        metrics.collectors.add("bunkerflow.messaging.metrics.collect")
        metrics.collectors.add("bunkerflow.messaging.lag.collect")
        metrics.collectors.add("bunkerflow.messaging.gaps.collect")
