from enum import IntEnum

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.parent import StandIn


class Api(IntEnum):
    """Kafka's request types, by their number on the wire."""

    PRODUCE = 0
    METADATA = 3
    OFFSET_COMMIT = 8
    FIND_COORDINATOR = 10
    JOIN_GROUP = 11


class KafkaProxy(StandIn):
    """The network between a client and a one-node broker, for the faults that the broker itself cannot show."""

    def __init__(self, broker: str) -> None:
        super().__init__(__package__, broker_port=int(broker.rpartition(":")[2]))

    @property
    def bootstrap(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def down(self) -> None:
        """Drop every connection and refuse new ones, until `up`."""
        self._call("down")

    def reset(self) -> None:
        """Drop every connection, and close each new one as soon as it is accepted, until `up`."""
        self._call("reset")

    def cut(self, api: Api) -> None:
        """Drop the connection in place of passing on any request of this type, until `up`."""
        self._call("cut", api)

    def delay(self, api: Api, seconds: float) -> None:
        """Keep back each reply to a request of this type, until `up`."""
        self._call("delay", api, seconds)

    def lose_reply(self, api: Api) -> None:
        """Let the broker carry out the next request of this type, and drop the connection in place of its reply."""
        self._call("lose_reply", api)

    def requests(self, api: Api) -> int:
        """How many of this type the broker has been given."""
        return self._call("requests", api)

    def up(self) -> None:
        self._call("up")
