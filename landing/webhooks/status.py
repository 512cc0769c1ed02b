"""How each webhook is doing, for the console and the metrics."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Min
from django.utils import timezone

from ingestion import config
from ingestion.config.webhooks import Webhook
from landing.webhooks import sending
from landing.webhooks.models import Endpoint
from landing.webhooks.topics import trades


class Status(NamedTuple):
    endpoint: Endpoint
    settings: Webhook | None
    """None if this process's configuration does not have it."""
    waiting: int
    since: datetime | None
    """When the oldest waiting message was queued."""

    @property
    def state(self) -> str:
        if self.settings is None:
            return "Not configured"
        if (self.endpoint.paused_until or timezone.now()) > timezone.now() + sending.LONGEST_PAUSE / 2:
            return "Stopped"
        if self.endpoint.failures:
            return "Failing"
        return "Active" if self.endpoint.delivered_at else "Waiting"


def of(endpoint: Endpoint) -> Status:
    settings = config.current().webhooks.get(endpoint.name)
    unqueued = trades.unqueued(endpoint) if endpoint.position and settings and settings.takes("trades") else 0
    queued = endpoint.waiting.aggregate(count=Count("*"), since=Min("created_at"))
    return Status(endpoint, settings, unqueued + queued["count"], queued["since"])


def of_all() -> list[Status]:
    return list(map(of, Endpoint.objects.order_by("name")))
