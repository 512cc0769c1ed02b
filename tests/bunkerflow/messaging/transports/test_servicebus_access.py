import time
from contextlib import closing

import pytest
from azure.core.credentials import AccessToken
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.servicebus import access, link, sender
from bunkerflow.runtime.loop import Outage
from tests.bunkerflow.messaging.support import event

pytest_plugins = ["tests.support.brokers"]

ENDPOINT = "Endpoint=sb://namespace.example/"
KEY = "SharedAccessKeyName=send;SharedAccessKey=hunter2="


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hunter2", "must be a connection string"),
        (f'"{ENDPOINT};{KEY}"', "no spaces or quotes"),
        (KEY, "needs an endpoint"),
        (f"{ENDPOINT};SharedAccessKey=hunter2", "needs exactly one of"),
        (f"{ENDPOINT};{KEY};UseDevelopmentEmulator=True", "lower-case"),
        (f"{ENDPOINT};{KEY};EntityPath=bunkerflow-deadletter", "needs a connection string for bunkerflow-events"),
        (f"{ENDPOINT};{KEY};TransportType=AmqpWebSockets", "AmqpWebSockets .* port 5671"),
        (f"{ENDPOINT};Authentication=Default", "can only have Authentication=ManagedIdentity"),
        (f"{ENDPOINT};Authentication=ManagedIdentity", r"bunkerflow\[managed-identity\]"),
    ],
)
def test_a_mistaken_connection_string_stops_the_start_and_is_not_repeated(settings, monkeypatch, text, message):
    monkeypatch.setattr(access, "find_spec", lambda name: None)
    settings.SERVICEBUS_SEND = text
    with pytest.raises(ImproperlyConfigured, match=f"SERVICEBUS_SEND .*{message}") as mistake:
        checks.run_checks(tags=["bunkerflow"])
    assert "hunter2" not in str(mistake.value)


def test_a_managed_identity_is_asked_for_the_token(servicebus, settings, monkeypatch):
    """The credential is a fake, since the real one would call Azure. The stand-in knows only keys, and refuses it."""
    asked = []

    class FakeCredential:
        def __init__(self, client_id):
            self.client_id = client_id

        def get_token(self, scope, **_):
            asked.append((self.client_id, scope))
            return AccessToken("a token", int(time.time()) + 3600)

    monkeypatch.setattr(link, "import_string", {"azure.identity.ManagedIdentityCredential": FakeCredential}.get)
    settings.SERVICEBUS_SEND = (
        f"Endpoint=sb://127.0.0.1:{servicebus.faults.port};Authentication=ManagedIdentity;ClientId=mine;"
        "UseDevelopmentEmulator=true"
    )
    with closing(sender.events()) as transport, pytest.raises(Outage, match="identity in SERVICEBUS_SEND"):
        transport.send([Message(event().encode())])
    assert asked[0] == ("mine", "https://servicebus.azure.net//.default")


@pytest.mark.parametrize(
    ("command", "setting"), [("consume_servicebus", "SERVICEBUS_LISTEN"), ("consume_kafka", "KAFKA_BOOTSTRAP_SERVERS")]
)
def test_a_consumer_without_its_broker_says_what_to_set(command, setting):
    with pytest.raises(CommandError, match=f"Set {setting}"):
        call_command(command)
