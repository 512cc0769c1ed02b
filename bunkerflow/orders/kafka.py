"""Apart from `topics`, so that an installation without Kafka never loads its client."""

from bunkerflow.messaging.transports.kafka.producer import KafkaTransport
from bunkerflow.orders import topics


def transport() -> KafkaTransport:
    return KafkaTransport(topics.route)
