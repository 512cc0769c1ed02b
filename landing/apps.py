from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core import checks

from bunkerflow.messaging import destinations, replays
from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy
from bunkerflow.web import metrics
from ingestion.pipeline import hooks as pipeline
from landing.lake import storage

if TYPE_CHECKING:
    import bunkerflow.messaging.transports.servicebus.sender
    import landing.bus.arrivals
    import landing.bus.reading
    import landing.bus.roles
    import landing.bus.undeliverable
    import landing.housekeeping
    import landing.lake.writer
    import landing.lookup
    import landing.metrics
    import landing.reconcile.stubs
    import landing.sealing
    import landing.store
else:
    bunkerflow = Lazy("bunkerflow")
    landing = Lazy("landing")


class LandingConfig(AppConfig):
    name = "landing"

    def ready(self) -> None:
        from bunkerflow.audit import kinds
        from bunkerflow.messaging import dead_letters
        from bunkerflow.runtime import follower

        destinations.register(
            destinations.Destination(
                destinations.EVENTS,
                read=landing.bus.reading.read_queued,
                subscriber=landing.store.land,
                arrivals=landing.bus.arrivals.of,
                broker=bunkerflow.messaging.transports.servicebus.sender.events,
                broker_setting="SERVICEBUS_SEND",
                listener_setting="SERVICEBUS_LISTEN",
            )
        )
        replays.handlers["undeliverable"] = landing.bus.undeliverable.replay
        dead_letters.witnesses.add(landing.reconcile.stubs.leave)
        pipeline.landers.add(landing.store.land_new)
        pipeline.query_stores.add(landing.lookup.payload_values)
        roles.workers.add(landing.bus.roles.workers)
        roles.workers.add(landing.lake.writer.workers)
        roles.catch_ups.add(landing.lake.writer.catch_up)
        roles.alongside.add(landing.lake.writer.alongside)
        follower.followers.add(landing.lake.writer.FOLLOWER)
        kinds.registered.add(landing.sealing.EVENTS)
        roles.jobs.add(landing.housekeeping.jobs)
        checks.register(storage.check, "bunkerflow")
        metrics.collectors.add(landing.metrics.collect)
