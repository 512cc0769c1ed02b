"""The consumers as workers. It loads the SDK only if there is a subscription to read."""

from django.conf import settings

from bunkerflow.runtime.roles import Worker

# One keeps up with a Standard namespace, even from another region.
RECEIVERS = 1


def workers(receivers: int = RECEIVERS) -> list[Worker]:
    if not settings.SERVICEBUS_LISTEN:
        return []
    from landing.bus import consumer

    return consumer.workers(receivers)
