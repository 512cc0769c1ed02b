"""The consumers as workers. It loads Kafka's client only if there is a subscription to read."""

from bunkerflow.messaging import streams
from bunkerflow.runtime.roles import Worker


def workers() -> list[Worker]:
    if not (subscriptions := streams.all_subscriptions()):
        return []
    from bunkerflow.messaging.transports.kafka import consumer

    return [consumer.worker(each) for each in subscriptions]
