from django.apps import AppConfig

from bunkerflow.messaging import roles


class MessagingConfig(AppConfig):
    name = "bunkerflow.messaging"

    def ready(self) -> None:
        roles.workers.add("bunkerflow.messaging.relay.workers")
