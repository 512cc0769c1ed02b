import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.parent import REPOSITORY, StandIn
from tests.stand_ins.servicebus.access import RULES, TOPIC, Role
from tests.stand_ins.servicebus.errors import Condition

SUBSCRIPTION = f"{TOPIC}/subscriptions/landing"
SUBSCRIPTION_DEAD_LETTERS = f"{SUBSCRIPTION}/$deadletterqueue"


class Depth(NamedTuple):
    ready: int
    locked: int

    @property
    def total(self) -> int:
        return self.ready + self.locked


@dataclass(frozen=True)
class StoredMessage:
    message_id: str | None
    subject: str | None
    correlation_id: str | None
    content_type: str | None
    properties: dict[str, Any]
    body: bytes
    delivery_count: int  # as the SDK counts: 0 until a delivery has been abandoned or has lost its lock
    locked: bool


@dataclass(frozen=True)
class Traffic:
    """Totals since the start. A batch is one send; its messages count as new or as duplicates."""

    connections: int = 0
    sends: int = 0
    refused_sends: int = 0
    messages: int = 0
    duplicates: int = 0


class ServiceBusStandIn(StandIn):
    """A Service Bus namespace, in memory, with the entities of the emulator's configuration file.

    It has no TLS, sessions, transactions, deferral, scheduling or message expiry. Faults add up, and last
    until `up` unless they are given a number of times.
    """

    def __init__(
        self,
        *,
        lock_seconds: float | None = None,
        duplicate_window_seconds: float | None = None,
        max_deliveries: int | None = None,
        max_message_bytes: int = 256 * 1024,
        latency_seconds: float = 0,
        topology: Path = REPOSITORY / "infra" / "servicebus-emulator.json",
    ) -> None:
        entities = {
            "path": str(topology),
            "lock_seconds": lock_seconds,
            "duplicate_window_seconds": duplicate_window_seconds,
            "max_deliveries": max_deliveries,
        }
        super().__init__(
            __package__,
            entities=entities,
            max_message_bytes=max_message_bytes,
            latency_seconds=latency_seconds,
        )

    def connection_string(self, role: Role = Role.ROOT) -> str:
        """As Azure gives it: with an `EntityPath`, unless the rule is the whole namespace's."""
        rule = RULES[role]
        parts = {
            "Endpoint": f"sb://{LOOPBACK}:{self.port}",
            "SharedAccessKeyName": role,
            "SharedAccessKey": rule.key,
            "EntityPath": rule.entity,
            "UseDevelopmentEmulator": "true",
        }
        return ";".join(f"{name}={value}" for name, value in parts.items() if value)

    @property
    def environment(self) -> dict[str, str]:
        """The settings that point BunkerFlow here, each role with its own key."""
        return {
            "SERVICEBUS_SEND": self.connection_string(Role.SEND),
            "SERVICEBUS_LISTEN": self.connection_string(Role.LISTEN),
            "SERVICEBUS_DEADLETTER": self.connection_string(Role.DEAD_LETTER),
        }

    def depths(self) -> dict[str, Depth]:
        return {path: Depth(*counts) for path, counts in self._call("depths").items()}

    def depth(self, path: str = SUBSCRIPTION) -> Depth:
        return self.depths()[path]

    def peek(self, path: str = SUBSCRIPTION) -> list[StoredMessage]:
        """Every unsettled message, oldest first. It works during any fault, and changes nothing."""
        found = self._call("peek", path)
        return [StoredMessage(**each | {"body": base64.b64decode(each["body"])}) for each in found]

    def traffic(self) -> Traffic:
        return Traffic(**self._call("traffic"))

    def up(self) -> None:
        """End every fault. Stored messages, locks and the memory of duplicates are as they were."""
        self._call("up")

    def down(self) -> None:
        """Drop every connection and refuse new ones."""
        self._call("down")

    def silent(self) -> None:
        """Accept connections but say nothing, on those already open too.

        They stay open and silent after `up`, so a client gets free only by its own deadline or `disconnect`.
        """
        self._call("silent")

    def disconnect(self) -> None:
        """Drop every connection, once. Locks stay until they expire."""
        self._call("disconnect")

    def server_busy(self, times: int | None = None) -> None:
        """Throttle sends: nothing is stored."""
        self._call("refuse_sends", Condition.SERVER_BUSY, times)

    def throttle_settlements(self, times: int | None = None) -> None:
        """Throttle completing, abandoning and dead-lettering, by link or by lock token: the message stays locked."""
        self._call("throttle_settlements", times)

    def entity_full(self, times: int | None = None) -> None:
        """Refuse sends as over quota: nothing is stored."""
        self._call("refuse_sends", Condition.ENTITY_FULL, times)

    def lose_replies(self, times: int = 1, *, disconnect: bool = True) -> None:
        """Store the next sends without confirming them: drop the connection, or leave the sender waiting."""
        self._call("lose_replies", times, disconnect)

    def treat_as_oversized(self, message_id: str) -> None:
        """Refuse, whole, any send that holds this message, whatever its real size."""
        self._call("treat_as_oversized", message_id)

    def revoke_key(self, role: Role) -> None:
        """Refuse the role's tokens, and detach the links that depend on one."""
        self._call("revoke_key", role)

    def remove_entity(self, path: str = TOPIC) -> None:
        """Answer "not found" for the entity and all below it, and detach their links. Messages are kept."""
        self._call("remove_entity", path)

    def expire_locks(self) -> None:
        """End every lock now. Each counts as a delivery, and its holder learns of it on settling."""
        self._call("expire_locks")

    def end_duplicate_windows(self) -> None:
        """Forget the id of every message so far, as if the window had passed."""
        self._call("end_duplicate_windows", TOPIC)

    def set_latency(self, seconds: float) -> None:
        """Delay everything the namespace says, which adds this much to a round trip. `up` leaves it set."""
        self._call("set_latency", seconds)
