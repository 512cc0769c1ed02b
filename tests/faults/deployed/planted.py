"""`python -m tests.faults.deployed.planted BUG COMMAND` runs a command of the product with a bug planted in it."""

import os
import sys
from uuid import uuid4

import django
from msgspec.structs import replace

from bunkerflow import cli


def early_acknowledgement():
    """Messages are completed as soon as they are received."""
    from bunkerflow.messaging.transports.servicebus.receiver import Receiver

    receive, settle = Receiver.receive, Receiver.settle

    def receive_and_complete(self):
        settle(self, deliveries := receive(self), {})
        return deliveries

    Receiver.receive, Receiver.settle = receive_and_complete, lambda *_: None


def missing_inbox():
    """An event that has landed before gets a row all the same."""
    from landing import store
    from landing.models import LandedEvent

    land = store.land

    def as_if_new(event):
        is_known = LandedEvent.objects.filter(event_id=event.event_id).exists()
        return replace(event, event_id=str(uuid4())) if is_known else event

    store.land = lambda events: land(map(as_if_new, events))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
    django.setup()
    globals()[sys.argv.pop(1)]()
    cli.main()
