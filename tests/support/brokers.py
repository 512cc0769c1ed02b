"""Kafka, Service Bus and Redis for a test: a throwaway one each, unless a variable names a real one.

A real broker is emptied by the tests, so name only one that holds nothing of value, and run them one at a time.
A test that stages a fault is then skipped. PYTEST_DONT_REWRITE, since tests also import this plugin.
"""

import os
import subprocess
from contextlib import ExitStack, suppress

import pytest
import redis
from azure.servicebus import ServiceBusClient, ServiceBusReceiveMode, ServiceBusSubQueue

from tests.stand_ins.kafka import KafkaProxy
from tests.stand_ins.servicebus import DEAD_LETTER_QUEUE, TOPIC, ServiceBusStandIn
from tests.support.kafka import shared
from tests.support.kafka.client import Kafka
from tests.support.programs import eventually, find, free_port


class ServiceBus:
    """A namespace with the entities of infra/servicebus-emulator.json."""

    def __init__(self, root_connection_string, stand_in=None):
        self._stand_in = stand_in
        self._root = root_connection_string
        roles = ("SERVICEBUS_SEND", "SERVICEBUS_LISTEN", "SERVICEBUS_DEADLETTER")
        self.environment = stand_in.environment if stand_in else dict.fromkeys(roles, root_connection_string)

    @classmethod
    def of(cls, stand_in):
        return cls(stand_in.connection_string(), stand_in)

    @property
    def faults(self):
        """The stand-in's controls."""
        return self._stand_in or pytest.skip("Only the stand-in can stage this.")

    def client(self):
        return ServiceBusClient.from_connection_string(self._root, retry_total=0)

    def send(self, *messages):
        with self.client() as client:
            client.get_topic_sender(TOPIC).send_messages(list(messages))

    def take(self, *, queue=False, dead_letters=False):
        """Removes and returns what the subscription holds, or its dead-letter queue, or the queue of notices."""
        options = {"receive_mode": ServiceBusReceiveMode.RECEIVE_AND_DELETE}
        options["sub_queue"] = ServiceBusSubQueue.DEAD_LETTER if dead_letters else None
        with self.client() as client:
            if queue:
                receiver = client.get_queue_receiver(DEAD_LETTER_QUEUE, **options)
            else:
                receiver = client.get_subscription_receiver(TOPIC, "landing", **options)
            with receiver:
                taken = []
                while receiver.peek_messages(sequence_number=1):
                    taken += receiver.receive_messages(500, 0.5)
                return taken


class Redis:
    def __init__(self, url):
        self.url = url
        self.environment = {"REDIS_URL": url}
        self.client = redis.Redis.from_url(url)

    @classmethod
    def start(cls, stack, folder):
        """A server that lasts as long as the `ExitStack`."""
        port = free_port()
        command = [find("redis-server", "Redis (apt install redis-server)"), "--bind", "127.0.0.1", "--save", ""]
        server = subprocess.Popen([*command, "--port", str(port)], cwd=folder, stdout=subprocess.DEVNULL)
        stack.enter_context(server)
        stack.callback(server.kill)
        started = cls(f"redis://127.0.0.1:{port}/0")
        eventually(started._answers)
        return started

    def flush(self):
        self.client.flushdb()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


@pytest.fixture(scope="session")
def _kafka_broker(tmp_path_factory):
    if real := os.environ.get("TEST_KAFKA"):
        yield shared.Addresses(real)
        return
    own = tmp_path_factory.getbasetemp()
    with shared.use(own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) as addresses:
        yield addresses


@pytest.fixture
def kafka(_kafka_broker, settings):
    """The run's one broker, in force in this process. For others: `site.env |= kafka.environment`.

    Tests use it side by side, so take new names for topics and groups. One that the product dictates can serve only
    one test in each database's pass, and any `consume_kafka` joins the orders' group. Others start a `Broker`.
    """
    with ExitStack() as stack:
        proxy = None if os.environ.get("TEST_KAFKA") else stack.enter_context(KafkaProxy(_kafka_broker.bootstrap))
        broker = Kafka(_kafka_broker.bootstrap, proxy, _kafka_broker)
        settings.KAFKA_BOOTSTRAP_SERVERS = broker.bootstrap.split(",")
        yield broker


@pytest.fixture
def servicebus(request, settings):
    """An empty namespace, in force in this process. An indirect parameter holds options for the stand-in."""
    with ExitStack() as stack:
        options = getattr(request, "param", {})
        if (real := os.environ.get("TEST_SERVICEBUS")) and not options:
            bus = ServiceBus(real)
            for which in ({}, {"queue": True}, {"dead_letters": True}):
                bus.take(**which)
        else:
            bus = ServiceBus.of(stack.enter_context(ServiceBusStandIn(**options)))
        for name, value in bus.environment.items():
            setattr(settings, name, value)
        yield bus


@pytest.fixture
def redis_server(settings, tmp_path):
    with ExitStack() as stack:
        real = os.environ.get("TEST_REDIS")
        server = Redis(real) if real else Redis.start(stack, tmp_path)
        server.flush()
        settings.REDIS_URL = server.url
        yield server
