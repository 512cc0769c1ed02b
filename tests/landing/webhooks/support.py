"""The webhooks' workers, stepped by hand."""

from landing.webhooks import roles
from landing.webhooks.models import Endpoint


def work():
    """Runs them until nothing more is due."""
    while sum(worker.step() for worker in roles.workers()):
        pass


def work_after_the_pause():
    Endpoint.objects.update(paused_until=None)
    work()


def ids(messages):
    return [each["data"]["sourceRecordId"] for each in messages]
