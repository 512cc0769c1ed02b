"""Service Bus, Kafka and Redis."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from django.conf import settings

from bunkerflow.messaging import destinations, streams
from bunkerflow.messaging.transports import redis_rights
from bunkerflow.messaging.transports.kafka import rights as kafka
from bunkerflow.messaging.transports.servicebus import access
from bunkerflow.messaging.transports.servicebus import rights as servicebus
from bunkerflow.orders.workflow import topics
from landing.doctor import database
from landing.doctor.checking import Check, Doubt

_SERVICEBUS_ROLES = {access.SEND: "send", access.LISTEN: "listen", access.DEAD_LETTER: "dead letters"}


def checks() -> Iterator[Check]:
    yield Check("Routes", _routes)
    for setting, role in _SERVICEBUS_ROLES.items():
        if getattr(settings, setting):
            yield Check(f"Service Bus {role}", partial(servicebus.try_out, setting))
    if settings.REDIS_URL:
        yield Check("Redis", _redis)
    subscriptions = streams.all_subscriptions()
    for topic in sorted({topic for each in subscriptions for topic in each.topics}):
        operations = ["READ", "WRITE"] if topic in (topics.WORKFLOW_TOPIC, topics.RESOURCE_TOPIC) else ["READ"]
        yield Check(f"Kafka topic {topic}", partial(_kafka, kafka.of_topic, topic, operations))
    for group in sorted({each.group for each in subscriptions}):
        yield Check(f"Kafka group {group}", partial(_kafka, kafka.of_group, group, ["READ"]))


def _routes() -> str:
    every = destinations.registered.values()
    if database.is_current():
        for each in every:
            if not (each.reaches_broker or each.is_loopback):
                raise Doubt(
                    f"{each.name} goes through a broker, and {each.broker_setting} is not set here. Give it to the "
                    f"relay, or run `bunkerflow use_loopback {each.name}`."
                )
    return f"Through a broker: {', '.join(each.name for each in every if each.switched_on_by) or 'nothing'}."


def _kafka(ask: Callable[[str, Collection[str]], bool], name: str, operations: list[str]) -> str:
    wanted = " and ".join(operations).lower()
    if not ask(name, operations):
        raise Doubt(f"The broker shows it, but does not tell whether this user may {wanted} it.")
    return f"May {wanted} it."


def _redis() -> str:
    if (policy := redis_rights.try_out(settings.REDIS_URL)) not in ("noeviction", None):
        raise Doubt(f"Its maxmemory-policy is {policy}, which can break Celery's queue. Set it to noeviction.")
    return "It answers, and takes writes."
