"""Celery's way to Redis, made to work in cluster mode too, and never to wait for good."""

from typing import Any

import redis
from kombu.transport import redis as kombu_redis
from redis.exceptions import ClusterDownError, MovedError

PATIENCE_SECONDS = 5

OPTIONS = {
    # The braces put every key into one slot of a cluster, which refuses a command that spans slots.
    "global_keyprefix": "{bunkerflow}",
    "socket_timeout": PATIENCE_SECONDS,
    "socket_connect_timeout": PATIENCE_SECONDS,
    "socket_keepalive": True,
    # A worker waits in its event loop, where no socket's timeout applies. It looks this often for a missing answer.
    "health_check_interval": PATIENCE_SECONDS,
}


class Channel(kombu_redis.Channel):
    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        """Returns the parameters of the node that holds the slot, if the one in the URL says that it is another."""
        named = redis.ConnectionPool(**super()._connparams())
        parameters: dict[str, Any] = super()._connparams(asynchronous)
        try:
            redis.Redis(connection_pool=named).llen(self.global_keyprefix)
        except MovedError as moved:
            parameters |= {"host": moved.host or parameters["host"], "port": moved.port}
        finally:
            named.disconnect()
        return parameters


class Transport(kombu_redis.Transport):
    Channel = Channel
    # After a failover or a resharding, connecting anew finds the slot.
    connection_errors = (*kombu_redis.Transport.connection_errors, MovedError, ClusterDownError)
