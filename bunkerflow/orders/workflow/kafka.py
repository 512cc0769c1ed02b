"""Sends order events to Kafka. It is apart from `topics`, so that only those who use Kafka load its client."""

from bunkerflow.messaging.transports.kafka.producer import KafkaTransport
from bunkerflow.orders.workflow import topics


def transport() -> KafkaTransport:
    return KafkaTransport(topics.route)
