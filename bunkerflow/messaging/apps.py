from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core import checks

from bunkerflow.messaging import destinations, replays
from bunkerflow.messaging.transports.kafka import access as kafka
from bunkerflow.messaging.transports.servicebus import access as servicebus
from bunkerflow.runtime import roles, stopping
from bunkerflow.runtime.hooks import Lazy

if TYPE_CHECKING:
    import bunkerflow.messaging.relay
    import bunkerflow.messaging.transports.servicebus.sender
    import bunkerflow.messaging.unsendable
else:
    bunkerflow = Lazy("bunkerflow")


class MessagingConfig(AppConfig):
    name = "bunkerflow.messaging"

    def ready(self) -> None:
        stopping.skip_collecting_at_exit()
        checks.register(kafka.check, "bunkerflow")
        checks.register(servicebus.check, "bunkerflow")
        destinations.register(
            destinations.Destination(
                destinations.DEAD_LETTERS,
                broker=bunkerflow.messaging.transports.servicebus.sender.notices,
                broker_setting=servicebus.DEAD_LETTER,
                listener_setting=servicebus.LISTEN,
            )
        )
        replays.handlers["unsendable"] = bunkerflow.messaging.unsendable.replay
        roles.workers.add(bunkerflow.messaging.relay.workers)
