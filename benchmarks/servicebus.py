"""The way through Service Bus, at the round trips of one region and of two. The bus is the tests' stand-in."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from azure.servicebus import ServiceBusMessage

from benchmarks.bench import Bench, Figure, Run, check_query_store, query, rate
from benchmarks.data import Trades
from bunkerflow.contract.events import SCHEMA_VERSION
from tests.stand_ins.servicebus import TOPIC, ServiceBusStandIn
from tests.support.brokers import ServiceBus
from tests.support.programs import eventually
from tests.support.site import Site

_ROUND_TRIPS_MS = (20, 70)
# What a Standard namespace lets through, with one filtered subscription.
_TIER_EVENTS_PER_SECOND = 330
_EVENT_BYTES = 600
# The bare loop completes one message per round trip, so its rate shows in few.
_BARE_EVENTS = 400
_SENT = (
    "SELECT coalesce(sum(message_count), 0) FROM messaging_outboxentry "
    "WHERE destination = 'events' AND published_at IS NOT NULL"
)
_LANDED = "SELECT coalesce(sum(event_count), 0) FROM landing_landing"


def across_the_bus(bench: Bench) -> Iterator[Figure]:
    trades = Trades(bench.sized(12_000))
    path = trades.write(bench.folder)
    events = trades.totals.rows if trades.totals else 0
    for round_trip in _ROUND_TRIPS_MS:
        rounds = [_send_then_land(bench, trades, path, round_trip) for _ in range(bench.rounds)]
        for role, runs in zip(("`relay`", "`consume_servicebus`"), zip(*rounds, strict=True), strict=True):
            measure = f"One {role} at a {round_trip} ms round trip, against the Standard tier"
            yield Figure(measure, rate(events, runs), _TIER_EVENTS_PER_SECOND, "events/s", at_least=1)

    round_trip = _ROUND_TRIPS_MS[0]
    rounds = [(_both(bench, trades, path, round_trip), _bare_loop(round_trip)) for _ in range(bench.rounds)]
    ours, bare = zip(*rounds, strict=True)
    measure, through = f"Through Service Bus at {round_trip} ms", rate(events, ours)
    yield Figure(f"{measure}, against the Standard tier", through, _TIER_EVENTS_PER_SECOND, "events/s", at_least=1)
    yield Figure(f"{measure}, against a bare SDK loop", through, rate(_BARE_EVENTS, bare), "events/s", at_least=7)


def _send_then_land(bench: Bench, trades: Trades, path: Path, round_trip_ms: int) -> tuple[Run, Run]:
    with ExitStack() as stack:
        site = _with_a_full_outbox(stack, bench, path, round_trip_ms)
        runs = _until(_SENT, site, trades, "relay"), _until(_LANDED, site, trades, "consume_servicebus")
        check_query_store(site, trades.totals)
        return runs


def _both(bench: Bench, trades: Trades, path: Path, round_trip_ms: int) -> Run:
    with ExitStack() as stack:
        site = _with_a_full_outbox(stack, bench, path, round_trip_ms)
        run = _until(_LANDED, site, trades, "relay", "consume_servicebus")
        check_query_store(site, trades.totals)
        return run


def _with_a_full_outbox(stack: ExitStack, bench: Bench, path: Path, round_trip_ms: int) -> Site:
    bus = stack.enter_context(ServiceBusStandIn(latency_seconds=round_trip_ms / 1000))
    site = stack.enter_context(bench.site())
    site.env |= bus.environment
    site.run_json("import_file", path, "--source", "bench")
    return site


def _until(count: str, site: Site, trades: Trades, *roles: str) -> Run:
    """From the start of the processes, as the file job is timed."""
    started, wanted = time.perf_counter(), trades.totals.rows if trades.totals else 0
    for role in roles:
        site.start(role)
    eventually(lambda: time.sleep(0.1) or query(site, count)[0] >= wanted, 600)
    return Run(time.perf_counter() - started)


def _bare_loop(round_trip_ms: int) -> Run:
    with ExitStack() as stack:
        bus = stack.enter_context(ServiceBusStandIn(latency_seconds=round_trip_ms / 1000))
        client = stack.enter_context(ServiceBus.of(bus).client())
        sender = stack.enter_context(client.get_topic_sender(TOPIC))
        receiver = stack.enter_context(client.get_subscription_receiver(TOPIC, "landing"))
        started, properties = time.perf_counter(), {"schemaVersion": SCHEMA_VERSION}
        body = b"x" * _EVENT_BYTES
        messages = (ServiceBusMessage(body, application_properties=properties) for _ in range(_BARE_EVENTS))
        while batch := list(islice(messages, 200)):
            sender.send_messages(batch)
            waiting = len(batch)
            while waiting:
                for message in receiver.receive_messages(waiting, 5):
                    receiver.complete_message(message)
                    waiting -= 1
        return Run(time.perf_counter() - started)
