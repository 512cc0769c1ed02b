"""Looks at what waits for the landing consumer, without taking or locking any of it."""

from collections.abc import Iterator
from contextlib import closing
from operator import methodcaller

from azure.servicebus import ServiceBusSubQueue
from azure.servicebus.amqp import AmqpMessageBodyType

from bunkerflow.messaging.transports.servicebus import SUBSCRIPTION, TOPIC, access
from bunkerflow.messaging.transports.servicebus.link import Link

_MOST_IN_A_PEEK = 250


def waiting_bodies() -> Iterator[bytes]:
    """Peeks at the subscription, then its dead-letter queue: the way messages move, so none slips past."""
    for queue in (None, ServiceBusSubQueue.DEAD_LETTER):
        open_receiver = methodcaller("get_subscription_receiver", TOPIC, SUBSCRIPTION, sub_queue=queue)
        with closing(Link(access.read(access.LISTEN), open_receiver)) as link:
            after = 0
            while messages := link.call(methodcaller("peek_messages", _MOST_IN_A_PEEK, sequence_number=after + 1)):
                yield from (b"".join(each.body) for each in messages if each.body_type == AmqpMessageBodyType.DATA)
                after = messages[-1].sequence_number
