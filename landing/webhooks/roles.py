"""The workers. Each webhook has a sender of its own, so that none waits for another's endpoint."""

import time
from collections.abc import Callable
from functools import partial

from bunkerflow.runtime.roles import Worker
from ingestion import config
from ingestion.config.webhooks import Kind
from landing.webhooks import enrolment, sending
from landing.webhooks.models import Endpoint
from landing.webhooks.topics import alerts, breaks, trades

_TOPICS: dict[Kind, tuple[Callable[[Endpoint], bool], float]] = {
    "trades": (trades.queue, 0.5),
    "breaks": (breaks.queue, 1),
    "alerts": (alerts.queue, 2),
}
_REST_PER_WORK, _MOST_REST_SECONDS = 20, 30


def workers() -> list[Worker]:
    webhooks = config.current().webhooks
    taken = [kind for kind in _TOPICS if any(each.takes(kind) for each in webhooks.values())]
    return [*map(_queuer, taken), *(Worker(f"webhook {name}", partial(sending.step, name), 0.25) for name in webhooks)]


def _queuer(kind: Kind) -> Worker:
    (queue, idle_seconds), rests_until = _TOPICS[kind], 0.0

    def step() -> bool:
        nonlocal rests_until
        if (started := time.monotonic()) < rests_until:
            return False
        has_more = sum(map(queue, enrolment.enrolled(kind))) > 0
        # Finding nothing new among many breaks or letters is work too, and must not take a core from the senders.
        if not has_more and kind != "trades":
            rests_until = time.monotonic() + min(_REST_PER_WORK * (time.monotonic() - started), _MOST_REST_SECONDS)
        return has_more

    return Worker(f"webhook {kind} queue", step, idle_seconds)
