"""The three connection strings, checked before anything connects. No message here repeats a part of one."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from bunkerflow.messaging.transports.servicebus import DEAD_LETTER_QUEUE, TOPIC

SEND = "SERVICEBUS_SEND"
LISTEN = "SERVICEBUS_LISTEN"
DEAD_LETTER = "SERVICEBUS_DEADLETTER"
ENTITIES = {SEND: TOPIC, LISTEN: TOPIC, DEAD_LETTER: DEAD_LETTER_QUEUE}

_ENDPOINT = re.compile(r"sb://(?P<host>[A-Za-z0-9_.-]+(?::[0-9]{1,5})?)/?")
_PROOFS = [{"sharedaccesskeyname", "sharedaccesskey"}, {"sharedaccesssignature"}, {"authentication"}]


@dataclass(frozen=True)
class Access:
    """How one role reaches the namespace."""

    setting: str
    connection_string: str = field(repr=False)
    host: str
    entity_path: str | None
    use_tls: bool
    is_managed_identity: bool
    client_id: str | None

    @property
    def entity(self) -> str:
        return ENTITIES[self.setting]

    @property
    def scope_fault(self) -> str:
        if self.entity_path in (None, self.entity):
            return ""
        return f"{self.setting} needs a connection string for {self.entity}; its EntityPath names another entity."


def read(setting: str) -> Access:
    def mistake(message: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"{setting} {message}.")

    text = getattr(settings, setting)
    pairs = [part.partition("=") for part in text.rstrip(";").split(";")]
    parts = {name.lower(): value for name, _, value in pairs}
    if len(parts) < len(pairs) or not all(name.isalpha() and value for name, value in parts.items()):
        raise mistake("must be a connection string: Name=value parts, each once, joined by ; with no spaces or quotes")
    if not (endpoint := _ENDPOINT.fullmatch(parts.get("endpoint", ""))):
        raise mistake("needs an endpoint, such as Endpoint=sb://NAMESPACE.servicebus.windows.net/")
    if parts.keys() & set().union(*_PROOFS) not in _PROOFS:
        raise mistake(
            "needs exactly one of SharedAccessKeyName with SharedAccessKey, SharedAccessSignature, "
            "and Authentication=ManagedIdentity"
        )
    # The SDK ignores this part, and would try port 5671 behind a firewall that allows only 443.
    if parts.get("transporttype", "amqp").lower() not in ("amqp", "amqptcp"):
        raise mistake("cannot have TransportType=AmqpWebSockets or the like: remove it, and allow AMQP on port 5671")
    # The SDK takes any other spelling for false, and then waits for TLS from an emulator that has none.
    emulator = parts.get("usedevelopmentemulator", "false")
    if emulator not in ("true", "false"):
        raise mistake("must spell UseDevelopmentEmulator=true with a lower-case value")
    if authentication := parts.get("authentication"):
        if authentication.replace(" ", "").lower() != "managedidentity":
            raise mistake("can only have Authentication=ManagedIdentity")
        if not find_spec("azure.identity"):
            raise mistake("asks for a managed identity, which needs: pip install 'bunkerflow[managed-identity]'")
    return Access(
        setting,
        text,
        endpoint["host"],
        parts.get("entitypath"),
        use_tls=emulator == "false",
        is_managed_identity=bool(authentication),
        client_id=parts.get("clientid"),
    )


def check(**kwargs: Any) -> list[Any]:
    """Checks Service Bus's settings, so that a mistake stops the start instead of looking like an outage."""
    for access in [read(setting) for setting in ENTITIES if getattr(settings, setting)]:
        # A process that only has the topic's key may never use the queue. If it does, its feed waits, loudly.
        is_fallback = access.setting != SEND and access.connection_string == settings.SERVICEBUS_SEND
        if access.scope_fault and not is_fallback:
            raise ImproperlyConfigured(access.scope_fault)
    return []
