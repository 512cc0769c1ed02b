from django.apps import AppConfig
from django.db.models.signals import pre_save

from bunkerflow.web import metrics


class WebConfig(AppConfig):
    name = "bunkerflow.web"

    def ready(self) -> None:
        from bunkerflow.web import sessions  # it imports models, which cannot be loaded any earlier

        pre_save.connect(sessions.end_if_barred, sender="auth.User")
        metrics.collectors.add("bunkerflow.messaging.metrics.collect")
        metrics.collectors.add("bunkerflow.messaging.lag.collect")
        metrics.collectors.add("bunkerflow.messaging.gaps.collect")
