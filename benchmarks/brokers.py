"""From an Apache Kafka broker on this machine to the query store."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks import files
from benchmarks.bench import Bench, Figure, Run, check_query_store, query, rate
from benchmarks.data import Trades
from tests.support.kafka.broker import Broker
from tests.support.kafka.client import Kafka, unique
from tests.support.programs import eventually
from tests.support.site import Site

_PARTITIONS = 8
_LANDED = "SELECT coalesce(sum(event_count), 0) FROM landing_landing"


def kafka(bench: Bench) -> Iterator[Figure]:
    trades = Trades(bench.sized(files.RECORDS))
    path = trades.write(bench.folder)
    # A group's first rebalance waits a moment, so that two consumers that start together begin together.
    with Broker(first_rebalance_ms=500) as running:
        broker = Kafka(running.bootstrap)
        consume = partial(_consume, bench, trades, broker, _filled_topic(broker, trades))
        rounds = [(files.import_anew(bench, trades, path), consume(1), consume(2)) for _ in range(bench.rounds)]
    from_file, one, two = (rate(trades.count, runs) for runs in zip(*rounds, strict=True))
    yield Figure("Kafka to the query store, against the file", one, from_file, "records/s", at_least=0.5)
    yield Figure("Two `consume_kafka`, against one", two, one, "records/s")


def _consume(bench: Bench, trades: Trades, broker: Kafka, topic: str, consumers: int) -> Run:
    with bench.site() as site:
        site.configure(f'sources.port-telemetry.kafka = {{ topic = "{topic}", group = "{unique("group")}" }}')
        site.env |= broker.environment
        return _until_landed(site, trades, ["consume_kafka"] * consumers)


def _filled_topic(broker: Kafka, trades: Trades) -> str:
    topic = broker.create_topic(partitions=_PARTITIONS)
    producer = broker.producer(**{"compression.type": "lz4", "queue.buffering.max.messages": 0})
    for line in trades:
        producer.produce(topic, line, key=line[:32])
    producer.flush()
    return topic


def _until_landed(site: Site, trades: Trades, roles: list[str]) -> Run:
    """From the start of the processes, as the file job is timed."""
    started, wanted = time.perf_counter(), trades.totals.rows if trades.totals else 0
    for role in roles:
        site.start(role)
    eventually(lambda: time.sleep(0.1) or query(site, _LANDED)[0] >= wanted, 600)
    run = Run(time.perf_counter() - started)
    check_query_store(site, trades.totals)
    return run
