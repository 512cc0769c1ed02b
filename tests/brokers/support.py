"""Running workers a step at a time, in the test's own thread."""

from contextlib import suppress

from bunkerflow.messaging.loop import Outage
from tests.support.programs import eventually


def step_until(condition, *workers):
    """Outlasts an outage, as the worker loop does."""

    def turn():
        for worker in workers:
            with suppress(Outage):
                worker.step()
        return condition()

    return eventually(turn)
