from django.apps import AppConfig
from django.core import checks

from bunkerflow.messaging import roles
from bunkerflow.messaging.transports.kafka import access


class MessagingConfig(AppConfig):
    name = "bunkerflow.messaging"

    def ready(self) -> None:
        checks.register(access.check, "bunkerflow")
        roles.workers.add("bunkerflow.messaging.relay.workers")
