"""Where outbox messages go. The app that consumes a destination registers it in `AppConfig.ready()`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db.models import QuerySet

from bunkerflow.database import prepared
from bunkerflow.messaging.transports import Transport
from bunkerflow.messaging.transports.loopback import Loopback
from bunkerflow.messaging.transports.screening import Screened
from bunkerflow.runtime.hooks import loaded

EVENTS = "events"
DEAD_LETTERS = "dead-letters"


_routes = prepared.Query(
    lambda names: apps.get_model("messaging.BrokerRoute").objects.filter(destination__among=names).values_list("pk")
)


@dataclass(frozen=True)
class Destination:
    name: str
    broker: Callable[[], Transport]
    """Makes the broker's transport."""
    broker_setting: str
    """The setting with which a process sends to the broker."""
    listener_setting: str = ""
    """A setting that cannot send, but shows that the broker is in use."""
    read: Callable[[bytes], Any] = bytes
    """Reads a body, or raises `Unreadable`. What it refuses is never sent."""
    subscriber: Callable[[list[Any]], object] | None = None
    """Takes what was read, in loopback mode. Without one, there is no such mode."""
    arrivals: Callable[[list[bytes]], dict[bytes, bool]] = lambda _: {}
    """Is a `confirming.Arrivals`, where the broker may drop a message that it has accepted."""

    @property
    def reaches_broker(self) -> bool:
        """Whether this process can send to it."""
        return bool(getattr(settings, self.broker_setting))

    @property
    def switched_on_by(self) -> str:
        """The setting of this process that asks for the broker, if one does."""
        return next((name for name in (self.broker_setting, self.listener_setting) if getattr(settings, name, "")), "")

    @property
    def route(self) -> QuerySet[Any]:
        """Has a row once any process has asked for the broker."""
        rows: QuerySet[Any] = apps.get_model("messaging.BrokerRoute").objects.filter(destination=self.name)
        return rows

    @property
    def is_loopback(self) -> bool:
        """Asks the database, since it holds for the whole installation."""
        return not (self.switched_on_by or _routes([self.name]))

    def connect(self) -> Transport:
        """Returns the broker's transport or, if this process cannot reach it, the loopback."""
        if self.reaches_broker or self.subscriber is None:
            return Screened(loaded(self.read), self.broker())
        return Loopback(loaded(self.read), loaded(self.subscriber))


registered: dict[str, Destination] = {}


def register(destination: Destination) -> None:
    registered[destination.name] = destination
