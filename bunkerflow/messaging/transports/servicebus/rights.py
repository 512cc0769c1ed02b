"""Tries a role's key. The service checks the entity and the right as a link opens, so no message need move."""

from contextlib import closing
from operator import methodcaller

from bunkerflow.messaging.transports.servicebus import DEAD_LETTER_QUEUE, SUBSCRIPTION, TOPIC, access
from bunkerflow.messaging.transports.servicebus.link import Link
from bunkerflow.runtime.loop import Outage

_LINKS = {
    access.SEND: (methodcaller("get_topic_sender", TOPIC), f"send to {TOPIC}"),
    access.LISTEN: (methodcaller("get_subscription_receiver", TOPIC, SUBSCRIPTION), f"read {TOPIC}/{SUBSCRIPTION}"),
    access.DEAD_LETTER: (methodcaller("get_queue_sender", DEAD_LETTER_QUEUE), f"send to {DEAD_LETTER_QUEUE}"),
}


def try_out(setting: str) -> str:
    """Returns what the role may do, or raises `Outage`. A receiver is given nothing until it asks."""
    role, (make, right) = access.read(setting), _LINKS[setting]
    with closing(Link(role, make)) as link:
        try:
            link.call(lambda _: None)
        except Outage as outage:
            advice = "" if setting in str(outage) else f" Check {setting}, and that AMQP may pass on port 5671."
            raise Outage(f"{outage}{advice}") from None
    return f"May {right} at {role.host}."
