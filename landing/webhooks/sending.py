"""Relays one webhook's outbox entries, oldest first and at least once.

A bus takes thousands of messages in one call, and is ours to ask as often as we like. A webhook takes one at a time
and may ask for a pause, so its progress is kept by the message, and its back-off in the database.
"""

import random
import time
from contextlib import closing
from datetime import datetime, timedelta

import structlog
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from bunkerflow.messaging import packing
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports import Unreadable
from bunkerflow.runtime import leases
from ingestion import config
from ingestion.config.webhooks import Webhook
from landing.webhooks import channels, enrolment
from landing.webhooks.channels.failure import Failure
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint

log = structlog.get_logger(__name__)

LONGEST_PAUSE = timedelta(days=36_500)
_LONGEST_BACKOFF_SECONDS = 300
_SECONDS_PER_TURN = 1
_ENTRIES_PER_TURN = 500
_TRIES_BEFORE_PASSING_OVER = 5
_SHORTEST_REST, _LONGEST_REST = timedelta(minutes=1), timedelta(hours=1)


def step(name: str) -> bool:
    """Sends for about a second, unless another process is at it. Returns whether more may be waiting."""
    settings = config.current().webhooks[name]
    if not _due(endpoint := enrolment.endpoint(name), settings).exists():
        return False
    with leases.hold(endpoint.destination) as lease:
        if lease:
            endpoint.refresh_from_db()  # the holder before may just have been asked for a pause
            if entries := list(_due(endpoint, settings)[:_ENTRIES_PER_TURN]):
                _send(endpoint, settings, entries)
        return bool(lease)


def _due(endpoint: Endpoint, settings: Webhook) -> QuerySet[OutboxEntry]:
    now = timezone.now()
    if endpoint.paused_until and endpoint.paused_until > now and endpoint.paused_for == channels.fingerprint(settings):
        return endpoint.waiting.none()
    return endpoint.waiting.filter(Q(not_before=None) | Q(not_before__lte=now))


def _send(endpoint: Endpoint, settings: Webhook, entries: list[OutboxEntry]) -> None:
    sent: list[int] = []
    entry, failure, deadline = entries[0], None, time.monotonic() + _SECONDS_PER_TURN
    try:
        with closing(channels.connect(settings)) as channel:
            for entry in entries:
                if message := _message(entry):
                    channel.send(message)
                    sent.append(entry.pk)
                if time.monotonic() > deadline:
                    break
    except Failure as error:
        failure = error
    with transaction.atomic():
        if sent:
            _record_delivery(endpoint, sent)
        if failure:
            _record_failure(endpoint, settings, entry, failure)


def _message(entry: OutboxEntry) -> Message | None:
    """Gives up on a damaged entry, which `reconcile` names."""
    try:
        return Message(*packing.unpack(entry.messages))
    except Unreadable as error:
        log.error("message_refused", code=error.problem.code, reason=str(error))
        OutboxEntry.objects.filter(id=entry.pk).update(published_at=timezone.now(), last_error=str(error))
        return None


def _record_delivery(endpoint: Endpoint, ids: list[int]) -> None:
    now = timezone.now()
    endpoint.row.update(delivered_at=now, failures=0, last_error="", paused_until=None)
    endpoint.entries.filter(id__among=ids).update(published_at=now, attempts=F("attempts") + 1, last_error="")
    if endpoint.failures:
        log.info("webhook_recovered", webhook=endpoint.name, failures=endpoint.failures)
    endpoint.failures = 0


def _record_failure(endpoint: Endpoint, settings: Webhook, entry: OutboxEntry, failure: Failure) -> None:
    """Pauses the endpoint. A message that it refuses time after time rests alone instead, and lets the others pass."""
    now, attempts, failures = timezone.now(), entry.attempts + 1, endpoint.failures + 1
    not_before, pause = entry.not_before, failure.wait_seconds
    if failure.may_be_the_message and attempts >= _TRIES_BEFORE_PASSING_OVER:
        not_before = _rest(entry, now)
    else:
        longest = min(2.0 ** min(failures - 1, 16), _LONGEST_BACKOFF_SECONDS)
        pause = max(pause, random.uniform(longest / 2, longest))
    paused_until = now + timedelta(seconds=min(pause, LONGEST_PAUSE.total_seconds()))
    endpoint.row.update(
        failures=failures, last_error=str(failure), paused_until=paused_until, paused_for=channels.fingerprint(settings)
    )
    endpoint.entries.filter(id=entry.pk).update(attempts=attempts, last_error=str(failure), not_before=not_before)
    log.error("webhook_failed", webhook=endpoint.name, error=str(failure), failures=failures)


def _rest(entry: OutboxEntry, now: datetime) -> datetime:
    """As long again as it has waited, so the pauses double."""
    return now + min(max(now - entry.created_at, _SHORTEST_REST), _LONGEST_REST)
