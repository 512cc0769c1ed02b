from tests.stand_ins.servicebus.access import DEAD_LETTER_QUEUE, Role
from tests.stand_ins.servicebus.control import (
    SUBSCRIPTION,
    SUBSCRIPTION_DEAD_LETTERS,
    TOPIC,
    Depth,
    ServiceBusStandIn,
    StoredMessage,
    Traffic,
)

__all__ = [
    "DEAD_LETTER_QUEUE",
    "SUBSCRIPTION",
    "SUBSCRIPTION_DEAD_LETTERS",
    "TOPIC",
    "Depth",
    "Role",
    "ServiceBusStandIn",
    "StoredMessage",
    "Traffic",
]
