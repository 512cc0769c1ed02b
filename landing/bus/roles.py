"""The consumers as workers. It loads the SDK only if there is a subscription to read."""

from django.conf import settings
from django.utils.module_loading import import_string

from bunkerflow.messaging.roles import Worker

# A receiver completes one message per round trip. Three keep up with a Standard namespace, and leave room for a
# second process within the emulator's ten connections.
RECEIVERS = 3


def workers(receivers: int = RECEIVERS) -> list[Worker]:
    if not settings.SERVICEBUS_LISTEN:
        return []
    made: list[Worker] = import_string("landing.bus.consumer.workers")(receivers)
    return made
