from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics
from ingestion import config

if TYPE_CHECKING:
    import landing.webhooks.enrolment
    import landing.webhooks.metrics
    import landing.webhooks.roles
else:
    landing = Lazy("landing")


class WebhooksConfig(AppConfig):
    name = "landing.webhooks"

    def ready(self) -> None:
        roles.starts.add(_enrol)
        roles.workers.add(landing.webhooks.roles.workers)
        metrics.collectors.add(landing.webhooks.metrics.collect)


def _enrol() -> None:
    """Has any command fix where a new webhook begins, so that it hears of an import that precedes its sender."""
    if config.current().webhooks:
        landing.webhooks.enrolment.enrolled()
