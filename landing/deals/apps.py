from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics
from landing.reconcile import derived

if TYPE_CHECKING:
    import landing.deals.metrics
    import landing.deals.upkeep.checks
    import landing.deals.upkeep.dataset
    import landing.deals.upkeep.following
else:
    landing = Lazy("landing")


class DealsConfig(AppConfig):
    name = "landing.deals"

    def ready(self) -> None:
        roles.workers.add(landing.deals.upkeep.following.workers)
        roles.workers.add(landing.deals.upkeep.dataset.workers)
        metrics.collectors.add(landing.deals.metrics.collect)
        derived.checks.add(landing.deals.upkeep.checks.findings)
        derived.repairs.add(landing.deals.upkeep.checks.repair)
        derived.on_replacement.add(landing.deals.upkeep.following.rematch)
