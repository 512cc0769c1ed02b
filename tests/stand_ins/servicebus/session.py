"""One AMQP session: attaches links to entities, takes their transfers and settles their deliveries."""

from urllib.parse import urlsplit
from uuid import UUID

from tests.stand_ins.servicebus import management
from tests.stand_ins.servicebus.access import Role
from tests.stand_ins.servicebus.codec import Described, ubyte, uint, ulong
from tests.stand_ins.servicebus.entities import Queue
from tests.stand_ins.servicebus.errors import Condition, Refusal
from tests.stand_ins.servicebus.frames import RECEIVER, SENDER, Fields, Outcome, Performative
from tests.stand_ins.servicebus.links import Channel, IncomingLink, Link, OutgoingLink
from tests.stand_ins.servicebus.message import Message
from tests.stand_ins.servicebus.namespace import Namespace

TOKEN_NODE = "$cbs"
MANAGEMENT_SUFFIX = "/$management"
SETTLED_MODE, MIXED_MODE = 1, 2
ACCEPTED = Described(Outcome.ACCEPTED, [])


class Session:
    def __init__(self, channel: Channel, namespace: Namespace, roles: set[Role]) -> None:
        self._channel = channel
        self._namespace = namespace
        self._roles = roles
        self._links: dict[int, Link] = {}

    def attach(self, frame: Fields) -> None:
        handle, client_receives = frame["handle"], frame["role"] == RECEIVER
        path = urlsplit(frame["source" if client_receives else "target"].value[0]).path.strip("/").lower()
        if client_receives:
            link = OutgoingLink(self._channel, handle, path)
        else:
            link = IncomingLink(self._channel, handle, path, frame["initial_delivery_count"] or 0)
        try:
            self._authorize(link)
        except Refusal as refusal:
            # AMQP has no way to refuse an attach: it is answered without its two ends, then detached.
            self._answer_attach(frame)
            self._send_detach(handle, refusal)
            return
        ends = {end: Described(frame[end].descriptor, frame[end].value[:1]) for end in ("source", "target")}
        self._answer_attach(frame, **ends)
        self._links[handle] = link
        if not client_receives:
            link.top_up_credit()
        elif queue := self._namespace.queues.get(path):
            link.consume(queue, deletes_on_delivery=frame["send_settle_mode"] == SETTLED_MODE)

    def flow(self, frame: Fields) -> None:
        if isinstance(link := self._links.get(frame["handle"]), OutgoingLink):
            link.grant(frame)

    def transfer(self, frame: Fields, payload: bytes) -> None:
        self._channel.next_incoming_id += 1
        # A transfer may cross our detach on the wire.
        link = self._links.get(frame["handle"])
        if link is None or (delivery := link.assemble(frame, payload)) is None:
            return
        opening, payload = delivery
        if link.path not in self._namespace.entities:
            self._answer_transfer(opening, ACCEPTED)
            self._answer_request(link.path, Message.parse(payload))
            return
        try:
            self._namespace.publish(link.path, payload, opening["message_format"])
        except Refusal as refusal:
            self._answer_transfer(opening, _rejected(refusal))
        else:
            self._answer_transfer(opening, ACCEPTED)

    def disposition(self, frame: Fields) -> None:
        if frame["role"] != RECEIVER:
            return
        for delivery_id in range(frame["first"], (frame["last"] or frame["first"]) + 1):
            if lock := self._channel.unsettled.pop(delivery_id, None):
                try:
                    self._namespace.admit_settlement()
                    state = _settle(*lock, frame["state"])
                except Refusal as refusal:
                    state = _rejected(refusal)
                if not frame["settled"]:
                    self._send_disposition(SENDER, delivery_id, state)

    def detach(self, frame: Fields) -> None:
        if frame["handle"] in self._links:
            self._forget(frame["handle"])
            self._channel.send(Performative.DETACH, handle=uint(frame["handle"]), closed=bool(frame["closed"]))

    def end(self) -> None:
        for handle in list(self._links):
            self._forget(handle)

    def detach_forbidden_links(self) -> None:
        for handle, link in list(self._links.items()):
            try:
                self._authorize(link)
            except Refusal as refusal:
                self._forget(handle)
                self._send_detach(handle, refusal)

    def _authorize(self, link: Link) -> None:
        # A management node checks each request instead.
        if link.path != TOKEN_NODE and not link.path.endswith(MANAGEMENT_SUFFIX):
            right = "Listen" if isinstance(link, OutgoingLink) else "Send"
            self._namespace.authorize(self._roles, right, link.path)

    def _forget(self, handle: int) -> None:
        if isinstance(link := self._links.pop(handle), OutgoingLink):
            link.stop_consuming()

    def _answer_request(self, node: str, request: Message) -> None:
        if node == TOKEN_NODE:
            reply = management.put_token(request, self._roles, self._namespace.faults.revoked)
        else:
            path = node.removesuffix(MANAGEMENT_SUFFIX)
            try:
                self._namespace.authorize(self._roles, "Listen", path)
                if request.properties["operation"] == management.SETTLE:
                    self._namespace.admit_settlement()
                reply = management.operate(request, self._namespace.queues[path])
            except Refusal as refusal:
                reply = management.refuse(request, refusal)
        # Token requests have no reply-to, so the way back is found by the node's name.
        ways_back = (link for link in self._links.values() if isinstance(link, OutgoingLink))
        next(link for link in ways_back if link.path == node).reply(reply.encode())

    def _answer_attach(self, frame: Fields, **ends: Described) -> None:
        send_mode = frame["send_settle_mode"]
        self._channel.send(
            Performative.ATTACH,
            name=frame["name"],
            handle=uint(frame["handle"]),
            role=not frame["role"],
            send_settle_mode=ubyte(MIXED_MODE if send_mode is None else send_mode),
            receive_settle_mode=ubyte(frame["receive_settle_mode"] or 0),
            initial_delivery_count=uint(0) if frame["role"] == RECEIVER else None,
            max_message_size=ulong(self._namespace.max_message_bytes),
            **ends,
        )

    def _answer_transfer(self, transfer: Fields, state: Described) -> None:
        if not transfer["settled"]:
            self._send_disposition(RECEIVER, transfer["delivery_id"], state)

    def _send_disposition(self, role: bool, delivery_id: int, state: Described) -> None:
        self._channel.send(Performative.DISPOSITION, role=role, first=uint(delivery_id), settled=True, state=state)

    def _send_detach(self, handle: int, refusal: Refusal) -> None:
        self._channel.send(Performative.DETACH, handle=uint(handle), closed=True, error=refusal.described())


def _rejected(refusal: Refusal) -> Described:
    return Described(Outcome.REJECTED, [refusal.described()])


def _settle(queue: Queue, token: UUID, outcome: Described) -> Described:
    """Apply a receiver's outcome, and return the same one as its confirmation."""
    match outcome:
        case Described(Outcome.ACCEPTED, _):
            queue.complete(token)
        case Described(Outcome.RELEASED, _):
            queue.release(token)
        case Described(Outcome.MODIFIED, [_, True, *_]):
            raise Refusal(Condition.NOT_IMPLEMENTED, "The stand-in cannot defer a message.")
        case Described(Outcome.MODIFIED, _):
            queue.abandon(token)
        case Described(Outcome.REJECTED, [Described(_, [_, _, dict(info)])]):
            queue.dead_letter(token, info.get("DeadLetterReason"), info.get("DeadLetterErrorDescription"))
            # With its error echoed, the SDK would take the confirmation for a failure.
            return Described(Outcome.REJECTED, [None])
        case _:
            raise Refusal(Condition.NOT_IMPLEMENTED, f"The stand-in has no outcome {outcome}.")
    return outcome
