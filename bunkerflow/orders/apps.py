from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core import checks

from bunkerflow.management import demo
from bunkerflow.messaging import destinations, replays, streams
from bunkerflow.orders.carrier import config
from bunkerflow.orders.workflow import topics
from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics

if TYPE_CHECKING:
    import bunkerflow.orders.metrics
    import bunkerflow.orders.regions.sync
    import bunkerflow.orders.sealing
    import bunkerflow.orders.stock.demo
    import bunkerflow.orders.workflow.dispatch
    import bunkerflow.orders.workflow.housekeeping
    import bunkerflow.orders.workflow.inbox
    import bunkerflow.orders.workflow.kafka
    import bunkerflow.orders.workflow.outgoing
    import bunkerflow.orders.workflow.runner
else:
    bunkerflow = Lazy("bunkerflow")


class OrdersConfig(AppConfig):
    name = "bunkerflow.orders"

    def ready(self) -> None:
        from bunkerflow.audit import kinds

        kinds.registered.add(bunkerflow.orders.sealing.STEPS)
        checks.register(config.check, "bunkerflow")
        destinations.register(
            destinations.Destination(
                topics.DESTINATION,
                read=bunkerflow.orders.workflow.outgoing.read,
                subscriber=bunkerflow.orders.workflow.inbox.from_loopback,
                broker=bunkerflow.orders.workflow.kafka.transport,
                broker_setting="KAFKA_BOOTSTRAP_SERVERS",
            )
        )
        streams.subscriptions.add(bunkerflow.orders.workflow.inbox.subscriptions)
        replays.handlers["dispatch"] = bunkerflow.orders.workflow.dispatch.replay
        replays.handlers["order_event"] = bunkerflow.orders.workflow.inbox.replay
        roles.jobs.add(bunkerflow.orders.workflow.runner.jobs)
        roles.jobs.add(bunkerflow.orders.workflow.housekeeping.jobs)
        roles.jobs.add(bunkerflow.orders.regions.sync.jobs)
        metrics.collectors.add(bunkerflow.orders.metrics.collect)
        demo.setups.add(bunkerflow.orders.stock.demo.add_stock)
