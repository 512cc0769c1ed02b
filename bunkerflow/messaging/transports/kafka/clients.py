"""Connecting to the cluster that the KAFKA_* settings name."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from django.conf import settings
from kafka.errors import AuthorizationError, KafkaError
from kafka.net.compat import KafkaNetClient

from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports.kafka import access
from bunkerflow.runtime.loop import Outage

Client = TypeVar("Client")

CONNECT_WITHIN_MS = 5000


def connect(kind: Callable[..., Client], **options: Any) -> Client:
    """Connects a consumer, producer or admin client. Raises `Outage` if no broker lets it in."""
    with ExitStack() as on_failure:
        # A constructor that fails leaves its network thread running, and no object to stop it through.
        def network(**config: Any) -> KafkaNetClient:
            client = KafkaNetClient(**config)
            on_failure.callback(client.close)
            return client

        with outage_on_error(_what_to_check()):
            client = kind(**_shared_options(), **options, kafka_client=network)
        on_failure.pop_all()
        return client


@contextmanager
def outage_on_error(advice: str = "") -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        if isinstance(error, AuthorizationError):
            advice = ". The broker's ACLs must let this user read its topics and groups, and write the orders' topics."
        raise Outage(f"Kafka at {','.join(settings.KAFKA_BOOTSTRAP_SERVERS)}: {describe(error)}{advice}") from error


def _what_to_check() -> str:
    """Names the settings that may explain a timeout.

    A broker hangs up on a client that it refuses, which kafka-python reports as a timeout.
    """
    login = ", KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD" if settings.KAFKA_SASL_USERNAME else ""
    return f". If it is running, check KAFKA_SECURITY_PROTOCOL{login}."


def _shared_options() -> dict[str, Any]:
    return {
        **access.options(),
        "client_id": "bunkerflow",
        "bootstrap_timeout_ms": CONNECT_WITHIN_MS,
        "reconnect_backoff_ms": 250,
        "reconnect_backoff_max_ms": 2000,
        # Azure drops a connection that has been idle for 240 seconds, without telling the client.
        "connections_max_idle_ms": 180_000,
        "metadata_max_age_ms": 180_000,
    }
