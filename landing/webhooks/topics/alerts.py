"""Each trouble once when it begins, and once when it ends."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Max
from django.utils import timezone

from bunkerflow.contract import printable
from bunkerflow.database import sql
from bunkerflow.messaging.models import DeadLetter
from ingestion import config
from ingestion.monitoring import source_status
from landing import backlog
from landing.models import Reconciliation
from landing.webhooks import messages
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint, Told

_KIND = "alert"
_FURTHER_LETTERS_AFTER = timedelta(hours=1)
_WEBHOOK_PATIENCE = timedelta(minutes=15)
_LONGEST_TEXT = 1000
_CLEARED = {
    "source_silent": "The source {} is no longer silent.",
    "dead_letters": "The new dead letters of {} have been dealt with.",
    "backlog_stuck": "The backlog of {} is no longer stuck.",
    "reconcile_failed": "The last reconciliation of {} found nothing wrong.",
}


class Alert(NamedTuple):
    name: str
    subject: str
    text: str
    newest_letter: int = 0


def queue(endpoint: Endpoint) -> bool:
    if any(_news(endpoint)):
        with transaction.atomic():
            sql.lock("webhook", [endpoint.destination])
            raised, cleared = _news(endpoint)  # again, now that no other process can be telling the same
            news = [*(_message("cleared", _ended(key)) for key in cleared)]
            messages.enqueue(endpoint, [*news, *(_message("raised", each) for each in raised.values())])
            endpoint.told.filter(kind=_KIND, key__among={*raised, *cleared}).delete()
            for key, alert in raised.items():
                Told.objects.create(endpoint=endpoint, kind=_KIND, key=key, figures=alert.newest_letter)
    return False


def _news(endpoint: Endpoint) -> tuple[dict[str, Alert], list[str]]:
    told = {each.key: each for each in endpoint.told.filter(kind=_KIND)}
    found = [*_silent_sources(endpoint), *_dead_letters(endpoint), *_stuck_backlogs(), *_failed_reconciliation()]
    present = {f"{each.name} {each.subject}": each for each in found}
    raised = {key: each for key, each in present.items() if key not in told or _has_grown(each, told[key])}
    return raised, sorted(told.keys() - present.keys())


def _has_grown(alert: Alert, told: Told) -> bool:
    """One letter that is left open must not silence its source for good."""
    return alert.newest_letter > int(told.figures) and timezone.now() - told.told_at > _FURTHER_LETTERS_AFTER


def _silent_sources(endpoint: Endpoint) -> Iterator[Alert]:
    for each in source_status.of_all_sources():
        # A source that is as new as the installation has not had its time yet.
        quiet = timezone.now() - (each.last_success or endpoint.enrolled_at)
        if each.is_silent and quiet.total_seconds() > (each.settings.stale_after_seconds or 0):
            since = f"since {each.last_success:%Y-%m-%d %H:%M} UTC" if each.last_success else "so far"
            yield Alert("source_silent", each.name, f"The source {each.name} has been silent {since}.")


def _dead_letters(endpoint: Endpoint) -> Iterator[Alert]:
    letters = DeadLetter.objects.filter(state=DeadLetter.State.OPEN, last_seen_at__gte=endpoint.enrolled_at)
    counted = list(letters.values_list("source").annotate(Count("id"), Max("id")))
    codes = dict(DeadLetter.objects.filter(id__among={row[2] for row in counted}).values_list("id", "code"))
    for source, count, newest in counted:
        subject = source or "no source"
        text = f"New dead letters of {subject}: {count:,} open. The newest is number {newest}, {codes.get(newest)}."
        yield Alert("dead_letters", subject, text, newest)


def _stuck_backlogs() -> Iterator[Alert]:
    stages = {"the outbox": backlog.outbox(), "the lake": backlog.lake(), "Kafka": backlog.kafka()}
    for other in Endpoint.objects.filter(name__in=config.current().webhooks):
        stages[f"the webhook {other.name}"] = backlog.of_entries(other.waiting, _WEBHOOK_PATIENCE)
    for stage, found in stages.items():
        if found and found.is_late:
            text = f"The backlog of {stage} is stuck, with {found.waiting:,} waiting. {found.trouble}"
            yield Alert("backlog_stuck", stage, text.strip())


def _failed_reconciliation() -> Iterator[Alert]:
    if (last := Reconciliation.last()) and last.discrepancies:
        text = f"Reconciliation failed. Discrepancies: {last.discrepancies:,}. {' '.join(last.examples[:1])}"
        yield Alert("reconcile_failed", "the stores", text.strip())


def _ended(key: str) -> Alert:
    name, _, subject = key.partition(" ")
    return Alert(name, subject, _CLEARED[name].format(subject))


def _message(what: str, alert: Alert) -> Message:
    # Where several installations share a channel, the address tells them apart.
    where = "".join(f" at {url}" for url in settings.CSRF_TRUSTED_ORIGINS[:1])
    text = printable.of_value(f"BunkerFlow{where}, alert {what}: {alert.text}")[:_LONGEST_TEXT]
    data = {"alert": alert.name, "subject": alert.subject, "text": text}
    return Message.of(f"bunker.alert.{what}", timezone.now(), data)
