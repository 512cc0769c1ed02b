"""Ties each section of the configuration to its `Endpoint`. Nothing here ever drops one."""

from django.db import transaction

from bunkerflow.contract import jsontext
from bunkerflow.database import sql
from ingestion import config
from ingestion.config.webhooks import Kind, Webhook
from landing import changes
from landing.webhooks.messages import digest
from landing.webhooks.models import Endpoint
from landing.webhooks.topics import breaks


def enrolled(kind: Kind | None = None) -> list[Endpoint]:
    """Returns the endpoints of this process's webhooks, or of those that take a kind."""
    return [endpoint(name) for name, each in config.current().webhooks.items() if kind is None or each.takes(kind)]


def endpoint(name: str) -> Endpoint:
    """Returns a configured webhook's endpoint. One that is new, or takes a new kind, begins with what happens next."""
    webhooks = config.current().webhooks
    settings, found = webhooks[name], Endpoint.objects.filter(name=name).first()
    identity = digest(jsontext.dumps([settings.url, settings.url_env, settings.to]))
    if found and found.identity == identity and _has_begun(found, settings):
        return found
    position = str(changes.end()) if settings.takes("trades") else ""
    with transaction.atomic():
        sql.lock("webhooks", [""])
        rows = Endpoint.objects.select_for_update()
        renamed = rows.filter(identity=identity).exclude(name__in=webhooks)
        found = rows.filter(name=name).first() or renamed.first() or Endpoint.objects.create(name=name)
        found.row.update(name=name, identity=identity, position=found.position or position)
        found.refresh_from_db()
        if settings.takes("breaks") and not found.follows_breaks:
            breaks.begin(found)
    return found


def _has_begun(found: Endpoint, settings: Webhook) -> bool:
    return bool(found.position or not settings.takes("trades")) and (
        found.follows_breaks or not settings.takes("breaks")
    )
