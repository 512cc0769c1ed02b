"""The state that all connections share: entities, and the faults that a test has asked for."""

from collections import Counter
from dataclasses import dataclass, field

from tests.stand_ins.servicebus.access import RULES, Role
from tests.stand_ins.servicebus.entities import Queue, Topic
from tests.stand_ins.servicebus.errors import Condition, Refusal
from tests.stand_ins.servicebus.message import Message


class ReplyLost(Exception):
    """The messages are stored, but their sender must not hear so."""

    def __init__(self, disconnect: bool) -> None:
        self.disconnect = disconnect


@dataclass
class Faults:
    silent: bool = False
    send_refusal: Condition | None = None
    sends_to_refuse: float = 0
    settlements_to_throttle: float = 0
    replies_to_lose: int = 0
    disconnect_on_lost_reply: bool = True
    oversized_ids: set[str] = field(default_factory=set)
    revoked: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)


class Namespace:
    def __init__(self, entities: dict[str, Queue | Topic], max_message_bytes: int, latency_seconds: float) -> None:
        self.entities = entities
        self.queues = {path: entity for path, entity in entities.items() if isinstance(entity, Queue)}
        self.max_message_bytes = max_message_bytes
        self.latency_seconds = latency_seconds
        self.faults = Faults()
        self.traffic: Counter[str] = Counter()

    def authorize(self, roles: set[Role], right: str, path: str) -> None:
        is_removed = any(f"{path}/".startswith(f"{removed}/") for removed in self.faults.removed)
        if is_removed or path not in self.entities:
            raise Refusal(Condition.NOT_FOUND, f"The messaging entity '{path}' could not be found.")
        if not any(RULES[role].allows(right, path) for role in roles - self.faults.revoked):
            raise Refusal(Condition.UNAUTHORIZED, f"'{path}' needs the {right} right.")
        if right == "Listen" and path not in self.queues:
            raise Refusal(Condition.NOT_ALLOWED, "A topic is read through its subscriptions.")
        if right == "Send" and "/" in path:
            raise Refusal(Condition.NOT_ALLOWED, "Only a queue or a topic can be sent to.")

    def publish(self, path: str, payload: bytes, message_format: int) -> None:
        """Store all of one transfer's messages, or raise a `Refusal` and store none."""
        messages = Message.parse_transfer(payload, message_format)
        self.traffic["sends"] += 1
        if refusal := self._reason_to_refuse(messages, len(payload)):
            self.traffic["refused_sends"] += 1
            raise refusal
        for message in messages:
            self.traffic["messages" if self.entities[path].publish(message) else "duplicates"] += 1
        if self.faults.replies_to_lose:
            self.faults.replies_to_lose -= 1
            raise ReplyLost(self.faults.disconnect_on_lost_reply)

    def admit_settlement(self) -> None:
        """Raise a `Refusal` for one that is throttled. Its message stays locked."""
        if self.faults.settlements_to_throttle:
            self.faults.settlements_to_throttle -= 1
            raise Refusal(Condition.SERVER_BUSY, "The namespace is being throttled. Wait 2 seconds, and try again.")

    def dispatch(self) -> None:
        for queue in self.queues.values():
            queue.dispatch()

    def expire_locks(self, due: float) -> None:
        for queue in self.queues.values():
            queue.expire_locks(due)
        self.dispatch()

    def _reason_to_refuse(self, messages: list[Message], size: int) -> Refusal | None:
        if self.faults.sends_to_refuse:
            self.faults.sends_to_refuse -= 1
            return Refusal(self.faults.send_refusal, "The namespace takes no messages at the moment.")
        if size > self.max_message_bytes or any(each.id in self.faults.oversized_ids for each in messages):
            return Refusal(Condition.TOO_LARGE, f"A message may have {self.max_message_bytes} bytes at most.")
        return None
