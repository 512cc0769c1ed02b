from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.db.models.signals import pre_save

from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics

if TYPE_CHECKING:
    import bunkerflow.audit.metrics
    import bunkerflow.messaging.metrics
    import bunkerflow.messaging.streams.gaps
    import bunkerflow.messaging.streams.lag
else:
    bunkerflow = Lazy("bunkerflow")


class WebConfig(AppConfig):
    name = "bunkerflow.web"

    def ready(self) -> None:
        from bunkerflow.web.sign_in import sessions  # it imports models, which cannot be loaded any earlier

        pre_save.connect(sessions.end_if_barred, sender="auth.User")
        metrics.collectors.add(bunkerflow.audit.metrics.collect)
        metrics.collectors.add(bunkerflow.messaging.metrics.collect)
        metrics.collectors.add(bunkerflow.messaging.streams.lag.collect)
        metrics.collectors.add(bunkerflow.messaging.streams.gaps.collect)
