from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core import checks

from bunkerflow.management import demo
from bunkerflow.messaging import destinations, replays, streams
from bunkerflow.orders import carrier_settings, topics
from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics

if TYPE_CHECKING:
    import bunkerflow.orders.demo
    import bunkerflow.orders.dispatch
    import bunkerflow.orders.inbox
    import bunkerflow.orders.kafka
    import bunkerflow.orders.metrics
    import bunkerflow.orders.queued
    import bunkerflow.orders.runner
else:
    bunkerflow = Lazy("bunkerflow")


class OrdersConfig(AppConfig):
    name = "bunkerflow.orders"

    def ready(self) -> None:
        checks.register(carrier_settings.check, "bunkerflow")
        destinations.register(
            destinations.Destination(
                topics.DESTINATION,
                read=bunkerflow.orders.queued.read,
                subscriber=bunkerflow.orders.inbox.from_loopback,
                broker=bunkerflow.orders.kafka.transport,
                broker_setting="KAFKA_BOOTSTRAP_SERVERS",
            )
        )
        streams.subscriptions.add(bunkerflow.orders.inbox.subscriptions)
        replays.handlers["dispatch"] = bunkerflow.orders.dispatch.replay
        replays.handlers["order_event"] = bunkerflow.orders.inbox.replay
        roles.jobs.add(bunkerflow.orders.runner.jobs)
        metrics.collectors.add(bunkerflow.orders.metrics.collect)
        demo.setups.add(bunkerflow.orders.demo.add_stock)
