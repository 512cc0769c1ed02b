"""Documents on a Service Bus whose subscription still admits only schema version 1."""

from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

from bunkerflow.messaging import confirming, destinations, outbox, relay
from landing.bus import roles
from landing.models import LandedEvent
from tests.stand_ins.servicebus import ServiceBusStandIn
from tests.support.brokers import ServiceBus
from tests.support.programs import eventually

TOPOLOGY = Path(__file__).parents[2] / "infra" / "servicebus-emulator.json"


@contextmanager
def bus(settings, topology):
    """Yields a function that lets the relay and the consumer take one step, and says how many events have landed."""
    with ServiceBusStandIn(topology=topology) as stand_in, ExitStack() as stack:
        for name, value in ServiceBus.of(stand_in).environment.items():
            setattr(settings, name, value)
        sender = stack.enter_context(closing(relay.Relay(destinations.registered[destinations.EVENTS])))
        consumer = stack.enter_context(closing(roles.workers(1)[0]))
        yield lambda: [sender.step(), consumer.step(), LandedEvent.objects.count()][-1]


def test_a_dropped_document_stays_unpublished_until_the_filter_is_widened(
    api, configure, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(confirming, "PATIENCE", timedelta())
    monkeypatch.setattr(relay, "_SECONDS_BETWEEN_CONFIRMATIONS", 0)
    configure('[sources.barge]\ndocument = "delivery"')
    (old := tmp_path / "old.json").write_text(TOPOLOGY.read_text().replace("IN (1, 2)", "= 1"))
    waiting = outbox.waiting(destinations.EVENTS)

    with bus(settings, old) as step:
        for record_id, source in [("1", "barge"), ("2", "barge"), ("3", "desk")]:
            api.push(record_id, source)
        eventually(lambda: step() == 1)
        assert waiting.count() == 2
        assert "filter" in waiting[0].last_error
    with bus(settings, TOPOLOGY) as step:
        eventually(lambda: step() == 3 and not waiting.exists())
