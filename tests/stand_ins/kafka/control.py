from enum import IntEnum

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.parent import StandIn


class Api(IntEnum):
    """Kafka's request types, by their number on the wire."""

    PRODUCE = 0
    FETCH = 1
    LIST_OFFSETS = 2
    METADATA = 3
    OFFSET_COMMIT = 8
    OFFSET_FETCH = 9
    FIND_COORDINATOR = 10
    JOIN_GROUP = 11
    HEARTBEAT = 12
    LEAVE_GROUP = 13
    SYNC_GROUP = 14
    SASL_HANDSHAKE = 17
    API_VERSIONS = 18
    SASL_AUTHENTICATE = 36


class KafkaStandIn(StandIn):
    """One Kafka broker, in memory.

    A partition keeps only its newest 5 MiB or so. The admin API cannot create topics. Any rebalance after
    a group's first lasts about one session timeout, so consumers should set that to a few seconds.

    `certificate` names a PEM file with its key: the broker then speaks TLS, and wants the same one from clients.
    With `login`, a user and a password, it wants SASL PLAIN.
    """

    def __init__(
        self, *, first_rebalance_ms: int = 300, certificate: str | None = None, login: tuple[str, str] | None = None
    ) -> None:
        super().__init__(__package__, first_rebalance_ms=first_rebalance_ms, certificate=certificate, login=login)

    @property
    def bootstrap(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def create_topic(self, name: str, partitions: int = 1) -> None:
        self._call("create_topic", name, partitions)

    def down(self) -> None:
        """Drop every connection and refuse new ones, until `up`."""
        self._call("down")

    def reset(self) -> None:
        """Drop every connection, and close each new one as soon as it is accepted, until `up`."""
        self._call("reset")

    def up(self) -> None:
        """Serve again, with the records and offsets from before the outage."""
        self._call("up")

    def inject_error(self, api: Api, code: int, times: int = 1) -> None:
        """Answer the next requests of one type with an error, such as `RebalanceInProgressError.errno`."""
        self._call("inject_error", api, code, times)
