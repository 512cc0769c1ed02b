from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.db.models.signals import pre_save

from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics

if TYPE_CHECKING:
    import bunkerflow.messaging.gaps
    import bunkerflow.messaging.lag
    import bunkerflow.messaging.metrics
else:
    bunkerflow = Lazy("bunkerflow")


class WebConfig(AppConfig):
    name = "bunkerflow.web"

    def ready(self) -> None:
        from bunkerflow.web import sessions  # it imports models, which cannot be loaded any earlier

        pre_save.connect(sessions.end_if_barred, sender="auth.User")
        metrics.collectors.add(bunkerflow.messaging.metrics.collect)
        metrics.collectors.add(bunkerflow.messaging.lag.collect)
        metrics.collectors.add(bunkerflow.messaging.gaps.collect)
