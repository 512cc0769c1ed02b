from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics
from landing.reconcile import derived

if TYPE_CHECKING:
    import landing.deals.dataset
    import landing.deals.following
    import landing.deals.metrics
    import landing.deals.proof
else:
    landing = Lazy("landing")


class DealsConfig(AppConfig):
    name = "landing.deals"

    def ready(self) -> None:
        roles.workers.add(landing.deals.following.workers)
        roles.workers.add(landing.deals.dataset.workers)
        metrics.collectors.add(landing.deals.metrics.collect)
        derived.checks.add(landing.deals.proof.findings)
        derived.repairs.add(landing.deals.proof.repair)
        derived.on_replacement.add(landing.deals.following.rematch)
