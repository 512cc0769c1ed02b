"""The roles of docker-compose.yml as processes, on PostgreSQL, Redis, Kafka and the Service Bus stand-in."""

import shlex
import socket
import sys
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from urllib.parse import urlsplit

import yaml

from tests.faults.checker import Change, Checker
from tests.faults.deployed.buyer import Buyer
from tests.faults.deployed.database import Database
from tests.faults.feed import Feed
from tests.faults.load import Load, over_feed, over_http, over_kafka
from tests.stand_ins.kafka import KafkaProxy
from tests.stand_ins.servicebus import DEAD_LETTER_QUEUE, ServiceBusStandIn
from tests.support.api import Api
from tests.support.brokers import Redis
from tests.support.kafka.broker import Broker
from tests.support.kafka.client import Kafka
from tests.support.programs import eventually, free_port
from tests.support.receiver import SECRET, Receiver
from tests.support.site import ROOT, Process, Site

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
ROLES = [
    "api",
    "kafka-consumer",
    "relay",
    "landing",
    "lake-writer",
    "matcher",
    "sealer",
    "webhooks",
    "celery-worker",
    "celery-beat",
]
TOPIC, GROUP = "bunker.trades.raw", "bunkerflow-ingestion"

_PROGRAMS = {"bunkerflow": [sys.executable, ROOT / "manage.py"], "celery": [sys.executable, "-m", "celery"]}


class Deployment:
    """One source, `desk`, sends by push, by Kafka and by being pulled. All of it ends with the `ExitStack`."""

    def __init__(self, stack, folder):
        # Of its own, like the database: the topics of orders have fixed names, and the soak kills it.
        broker = stack.enter_context(Broker())
        self.kafka = Kafka(broker.bootstrap, stack.enter_context(KafkaProxy(broker.bootstrap)), broker)
        self.database = stack.enter_context(Database())
        self.redis = Redis.start(stack, folder)
        self.bus = stack.enter_context(ServiceBusStandIn(lock_seconds=15))
        for topic in SERVICES["kafka-topics"]["command"]:
            self.kafka.create_topic(topic, partitions=3)
        self.feed = stack.enter_context(Feed())
        self.receiver, self._heard = stack.enter_context(Receiver()), []
        self.receiver.answer = self._hear

        self.site = stack.enter_context(Site(folder / "site", self.database.url))
        self.api = self.site.api
        self.site.env |= self.redis.environment | self.bus.environment | self.kafka.environment
        self.site.env["HOOK_SECRET"] = SECRET
        source = f'[sources.desk]\nkafka.topic = "{TOPIC}"\npull = {self.feed.pull_settings}'
        self.site.configure(self.receiver.section(kinds=["trades", "alerts"]) + source)
        self.processes, self.probes, self._names = {}, {}, count(1)
        self.start(*ROLES)
        eventually(lambda: self.feed.pulls)

        self.buyer = Buyer(self.api)
        self.checker = stack.enter_context(
            Checker(self.site, self._in_the_brokers, self.buyer.broken_promises, self._heard)
        )
        self.is_verified = False

    def start(self, *names, program=None):
        """A second process of a role is named like `relay 2`."""
        for name in names:
            self.launch(name, program)
        for name in names:
            eventually(partial(self.is_live, name), seconds=180)

    def launch(self, name, program=None, kind=Process):
        """Does not wait for it."""
        executable, *arguments = shlex.split(SERVICES[name.split()[0]]["command"])
        port = self.site.port if name == "api" else free_port()
        here = {"0.0.0.0": "127.0.0.1", "8080": port, "8081": port}
        command = [*(program or _PROGRAMS[executable]), *(here.get(each, each) for each in arguments)]
        carrier = "" if name == "api" else f"{self.api.url}/mock-sources/carrier"
        env = {"PGAPPNAME": name, "BUNKERFLOW_CARRIER_URL": carrier}
        if name.startswith("matcher"):  # it needs the API's sources, which nobody is to pull
            env["BUNKERFLOW_DEMO_URL"] = self.api.url
        self.processes[name] = self.site.spawn([*map(str, command)], kind, **env)
        if executable == "bunkerflow":
            self.probes[name] = Api.at(f"http://127.0.0.1:{port}")

    def kill(self, name):
        process = self.processes.pop(name)
        assert process.poll() is None, f"{name} had ended by itself:\n{process.output}"
        process.kill_9()
        if probe := self.probes.pop(name, None):
            eventually(lambda: not _answers(probe))  # the API's server is a child, which follows in a moment

    def stop(self, *names):
        """Sends SIGTERM to all, and returns their exit statuses."""
        for name in names:
            self.probes.pop(name, None)
            self.processes[name].terminate()
        return [self.processes.pop(name).wait(timeout=10) for name in names]

    def new(self, trades=1):
        """Trades that the checker expects, for a test that sends them itself."""
        changes = [Change("desk", f"single-{next(self._names)}", 1) for _ in range(trades)]
        self.checker.sending(changes)
        return changes

    def push(self, *changes):
        """The outcomes, or None if there was no acknowledgement."""
        _, send = over_http(self.api)
        receipts = send(changes) or []
        for change, receipt in zip(changes, receipts, strict=False):
            self.checker.acknowledged(change, receipt)
        return [receipt["outcome"] for receipt in receipts] or None

    def produce(self, *changes):
        _, send = over_kafka(self.kafka, TOPIC)
        assert send(changes)
        for change in changes:
            self.checker.acknowledged(change)

    @contextmanager
    def load(self, seed=None, pause=0.4):
        """On every channel, with orders beside it."""
        senders = [over_http(self.api), over_http(self.api), over_kafka(self.kafka, TOPIC), over_feed(self.feed)]
        seed = f"{next(self._names)}x" if seed is None else seed
        with Load(self.checker, senders, seed, pause) as load, self.buyer.buying(seed, 4 * pause):
            yield load

    def landed(self):
        return self.api.get("/health/ready").data["landedEvents"]

    def keeps_landing(self):
        before = self.landed()
        eventually(lambda: self.landed() > before)

    def verify(self, seconds=120):
        self.bus.expire_locks()  # as they would in a while
        self.checker.verify(seconds)
        assert {name: process.poll() for name, process in self.processes.items()} == dict.fromkeys(ROLES)
        assert not self.feed.overlaps, "the source was pulled twice at once"
        self.is_verified = True

    def is_live(self, name):
        if (process := self.processes[name]).poll() is not None:
            raise RuntimeError(f"{name} did not start:\n{process.output}")
        if name in self.probes:
            return _answers(self.probes[name])
        return urlsplit(self.redis.url).netloc in process.output  # Celery's banner

    def _hear(self, call):
        message = call.verified()
        if message["type"].startswith("bunker.trade."):
            self._heard.append(message["data"])
        return 204

    def _in_the_brokers(self):
        if waiting := [path for path, depth in self.bus.depths().items() if depth.total and path != DEAD_LETTER_QUEUE]:
            yield f"messages in {waiting}"
        elif (committed := self.kafka.committed(GROUP, TOPIC)) != (ends := self.kafka.ends(TOPIC)):
            yield f"Kafka is committed to {committed} of {ends}"


def _answers(api):
    with suppress(OSError), socket.create_connection(("127.0.0.1", urlsplit(api.url).port)):  # cheaper than a request
        return api.get("/health/live")
