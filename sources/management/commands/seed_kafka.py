from argparse import ArgumentTypeError
from contextlib import closing
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from bunkerflow.contract import jsontext
from bunkerflow.management import base
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka.producer import KafkaTransport
from bunkerflow.runtime.loop import Outage
from sources import port_feed

_MESSAGES_PER_SEND = 5000


def _whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise ArgumentTypeError("must be a whole number, from 0 to 999999999")
    return int(text)


class Command(base.Command):
    help = f"Puts the simulated port feed on the Kafka topic {port_feed.TOPIC}."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--good", type=_whole_number, default=3, help="sound trades to send (3)")
        parser.add_argument("--bad", type=_whole_number, default=1, help="trades with a mistyped IMO number (1)")
        parser.add_argument("--seed", type=_whole_number, default=0, help="another seed gives other trades (0)")

    def handle(self, *args: Any, **options: Any) -> None:
        """Unlike other commands it leaves the database alone, as a real feed would."""
        if not settings.KAFKA_BOOTSTRAP_SERVERS:
            raise CommandError("Set KAFKA_BOOTSTRAP_SERVERS to the brokers' addresses, such as localhost:9092.")
        good, bad = options["good"], options["bad"]
        messages = (Message(jsontext.dumps(record)) for record in port_feed.records(good, bad, options["seed"]))
        try:
            with closing(KafkaTransport(_route)) as transport:
                while batch := list(islice(messages, _MESSAGES_PER_SEND)):
                    if refusals := transport.send(batch):
                        raise CommandError(refusals[0].reason)
        except Outage as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"Sent to {port_feed.TOPIC}: {good:,} good, {bad:,} bad.")


def _route(body: bytes) -> tuple[str, bytes]:
    return port_feed.TOPIC, jsontext.loads(body)["sourceRecordId"].encode()
