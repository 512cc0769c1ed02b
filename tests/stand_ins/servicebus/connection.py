"""One client's TCP connection: cuts the stream into frames, and hands each to its session."""

import asyncio
from collections import deque

from tests.stand_ins.servicebus.access import Role
from tests.stand_ins.servicebus.codec import array, symbol, ubyte, uint, ushort
from tests.stand_ins.servicebus.frames import HEADER, MAX_FRAME_BYTES, Fields, Performative, pack, unpack
from tests.stand_ins.servicebus.links import UNLIMITED_WINDOW, Channel
from tests.stand_ins.servicebus.namespace import Namespace, ReplyLost
from tests.stand_ins.servicebus.session import Session

SASL_PROTOCOL_HEADER = b"AMQP\x03\x01\x00\x00"
SASL_OK = ubyte(0)
IDLE_TIMEOUT_MS = 240_000


class Connection(asyncio.Protocol):
    def __init__(self, namespace: Namespace, connections: set["Connection"]) -> None:
        self._namespace = namespace
        self._connections = connections
        self._loop = asyncio.get_running_loop()
        self._roles: set[Role] = set()
        self._sessions: dict[int, Session] = {}
        self._max_frame_bytes = MAX_FRAME_BYTES
        self._muted = namespace.faults.silent
        self._unread = bytearray()
        self._unsent = bytearray()
        self._delayed: deque[bytes] = deque()

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._connections.add(self)
        self._namespace.traffic["connections"] += 1

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self.mute()

    def data_received(self, data: bytes) -> None:
        if self._muted:
            return
        self._unread += data
        while not self._muted and (frame := self._next_frame()):
            try:
                self._receive(frame)
            except ReplyLost as lost:
                if lost.disconnect:
                    self.abort()
        self._namespace.dispatch()

    def mute(self) -> None:
        """Neither read nor write again, but leave the socket open."""
        self._muted = True
        while self._sessions:
            self._sessions.popitem()[1].end()

    def abort(self) -> None:
        self.mute()
        self._transport.abort()

    def detach_forbidden_links(self) -> None:
        for session in self._sessions.values():
            session.detach_forbidden_links()

    def _next_frame(self) -> bytes | None:
        if len(self._unread) < HEADER.size:
            return None
        size = HEADER.size if self._unread.startswith(b"AMQP") else int.from_bytes(self._unread[:4])
        if len(self._unread) < size:
            return None
        frame = bytes(self._unread[:size])
        del self._unread[:size]
        return frame

    def _receive(self, frame: bytes) -> None:
        if frame.startswith(b"AMQP"):
            self._write(frame)
            if frame == SASL_PROTOCOL_HEADER:
                # The client proves who it is later, with a token.
                self._write(pack(0, Performative.SASL_MECHANISMS, mechanisms=array([symbol("ANONYMOUS")])))
            return
        _, header_words, _, channel = HEADER.unpack_from(frame)
        if body := frame[header_words * 4 :]:  # A frame without one is a heartbeat.
            self._perform(channel, *unpack(body))

    def _perform(self, channel: int, performative: int, fields: Fields, payload: bytes) -> None:
        match performative:
            case Performative.TRANSFER:
                self._sessions[channel].transfer(fields, payload)
            case Performative.DISPOSITION:
                self._sessions[channel].disposition(fields)
            case Performative.FLOW:
                self._sessions[channel].flow(fields)
            case Performative.ATTACH:
                self._sessions[channel].attach(fields)
            case Performative.DETACH if channel in self._sessions:  # the SDK may detach after ending the session
                self._sessions[channel].detach(fields)
            case Performative.SASL_INIT:
                self._write(pack(0, Performative.SASL_OUTCOME, code=SASL_OK))
            case Performative.OPEN:
                self._open(fields)
            case Performative.BEGIN:
                self._begin(channel, fields)
            case Performative.END:
                self._sessions.pop(channel).end()
                self._write(pack(channel, Performative.END))
            case Performative.CLOSE:
                self._transport.write(b"".join([*self._delayed, self._unsent, pack(0, Performative.CLOSE)]))
                self.mute()
                self._transport.close()

    def _open(self, fields: Fields) -> None:
        self._max_frame_bytes = min(fields["max_frame_size"] or MAX_FRAME_BYTES, MAX_FRAME_BYTES)
        limits = {
            "max_frame_size": uint(MAX_FRAME_BYTES),
            "channel_max": ushort(4999),
            "idle_timeout": uint(IDLE_TIMEOUT_MS),
        }
        self._write(pack(0, Performative.OPEN, container_id="stand-in", **limits))

    def _begin(self, number: int, fields: Fields) -> None:
        channel = Channel(number, self._write, self._max_frame_bytes, fields["next_outgoing_id"])
        self._sessions[number] = Session(channel, self._namespace, self._roles)
        channel.send(
            Performative.BEGIN,
            remote_channel=ushort(number),
            next_outgoing_id=uint(channel.next_outgoing_id),
            incoming_window=UNLIMITED_WINDOW,
            outgoing_window=UNLIMITED_WINDOW,
            handle_max=uint(255),
        )

    def _write(self, frame: bytes) -> None:
        """The frames of one turn of the loop leave in one system call."""
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent += frame

    def _flush(self) -> None:
        self._delayed.append(bytes(self._unsent))
        self._unsent.clear()
        if self._namespace.latency_seconds:
            self._loop.call_later(self._namespace.latency_seconds, self._send_oldest)
        else:
            self._send_oldest()

    def _send_oldest(self) -> None:
        # Timers may fire out of order when the latency changes; the bytes must not.
        frames = self._delayed.popleft()
        if not self._muted:
            self._transport.write(frames)
