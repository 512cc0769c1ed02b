import asyncio
import base64
import math
import time
from typing import Any

from tests.stand_ins.child import Listener, obey, options
from tests.stand_ins.servicebus import topology
from tests.stand_ins.servicebus.connection import Connection
from tests.stand_ins.servicebus.errors import Condition
from tests.stand_ins.servicebus.message import Entry
from tests.stand_ins.servicebus.namespace import Faults, Namespace

LOCK_SWEEP_SECONDS = 0.05


class Commands:
    """The child's half of `ServiceBusStandIn`, which says what each command promises."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._connections: set[Connection] = set()
        self._listener = Listener(lambda: Connection(namespace, self._connections))

    def port(self) -> int:
        return self._listener.port

    def depths(self) -> dict[str, tuple[int, int]]:
        return {path: (len(queue.ready), len(queue.locked)) for path, queue in self._namespace.queues.items()}

    def peek(self, path: str) -> list[dict[str, Any]]:
        return [_describe(entry) for entry in self._namespace.queues[path].entries()]

    def traffic(self) -> dict[str, int]:
        return self._namespace.traffic

    async def up(self) -> None:
        self._namespace.faults = Faults()
        await self._listener.open()

    def down(self) -> None:
        self._listener.close()
        self.disconnect()

    async def silent(self) -> None:
        self._namespace.faults.silent = True
        for connection in self._connections:
            connection.mute()
        await self._listener.open()

    def disconnect(self) -> None:
        for connection in self._connections:
            connection.abort()

    def refuse_sends(self, condition: str, times: int | None) -> None:
        self._namespace.faults.send_refusal = Condition(condition)
        self._namespace.faults.sends_to_refuse = math.inf if times is None else times

    def throttle_settlements(self, times: int | None) -> None:
        self._namespace.faults.settlements_to_throttle = math.inf if times is None else times

    def lose_replies(self, times: int, disconnect: bool) -> None:
        self._namespace.faults.replies_to_lose = times
        self._namespace.faults.disconnect_on_lost_reply = disconnect

    def treat_as_oversized(self, message_id: str) -> None:
        self._namespace.faults.oversized_ids.add(message_id)

    def revoke_key(self, role: str) -> None:
        self._namespace.faults.revoked.add(role)
        self._detach_forbidden_links()

    def remove_entity(self, path: str) -> None:
        if path not in self._namespace.entities:
            raise KeyError(path)
        self._namespace.faults.removed.add(path)
        self._detach_forbidden_links()

    def expire_locks(self) -> None:
        self._namespace.expire_locks(due=math.inf)

    def end_duplicate_windows(self, topic: str) -> None:
        self._namespace.entities[topic].end_duplicate_windows()

    def set_latency(self, seconds: float) -> None:
        self._namespace.latency_seconds = seconds

    def _detach_forbidden_links(self) -> None:
        for connection in self._connections:
            connection.detach_forbidden_links()


def _describe(entry: Entry) -> dict[str, Any]:
    message = entry.message
    return {
        "message_id": _for_json(message.id),
        "subject": message.subject,
        "correlation_id": _for_json(message.correlation_id),
        "content_type": message.content_type,
        "properties": {name: _for_json(value) for name, value in message.properties.items()},
        "body": base64.b64encode(message.data).decode(),
        "delivery_count": entry.failed_deliveries,
        "locked": entry.locked_until is not None,
    }


def _for_json(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else str(value)


def _sweep_locks(namespace: Namespace) -> None:
    namespace.expire_locks(due=time.time())
    asyncio.get_running_loop().call_later(LOCK_SWEEP_SECONDS, _sweep_locks, namespace)


async def main(entities: dict[str, Any], max_message_bytes: int, latency_seconds: float) -> None:
    namespace = Namespace(topology.load(**entities), max_message_bytes, latency_seconds)
    _sweep_locks(namespace)
    commands = Commands(namespace)
    await commands.up()
    await obey(commands)


asyncio.run(main(**options()))
