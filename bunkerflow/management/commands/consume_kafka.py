from django.conf import settings
from django.core.management.base import CommandError

from bunkerflow.management.base import WorkerCommand
from bunkerflow.messaging.transports.kafka import roles as kafka
from bunkerflow.runtime.roles import Worker


class Command(WorkerCommand):
    help = "Reads trades and order events from Kafka."

    def workers(self) -> list[Worker]:
        if not settings.KAFKA_BOOTSTRAP_SERVERS:
            raise CommandError("Set KAFKA_BOOTSTRAP_SERVERS to the brokers' addresses, such as localhost:9092.")
        return kafka.workers()
