"""Where outbox messages go. The app that consumes a destination registers it in `AppConfig.ready()`."""

from dataclasses import dataclass

from django.conf import settings
from django.utils.module_loading import import_string

from bunkerflow.messaging.transports import Transport
from bunkerflow.messaging.transports.loopback import Loopback

EVENTS = "events"
DEAD_LETTERS = "dead-letters"


@dataclass(frozen=True)
class Destination:
    name: str
    subscriber: str = ""
    """Dotted path of the function that takes the bodies in loopback mode. Without one, they wait for a broker."""
    broker: str = ""
    """Dotted path of the function that makes the broker's transport."""
    broker_setting: str = ""
    """The setting that, when it has a value, switches from loopback to the broker."""

    @property
    def is_loopback(self) -> bool:
        return not getattr(settings, self.broker_setting, "")

    @property
    def is_served(self) -> bool:
        return bool(self.subscriber) or not self.is_loopback

    def connect(self) -> Transport:
        if self.is_loopback:
            return Loopback(import_string(self.subscriber))
        transport: Transport = import_string(self.broker)()
        return transport


registered: dict[str, Destination] = {}


def register(destination: Destination) -> None:
    registered[destination.name] = destination
