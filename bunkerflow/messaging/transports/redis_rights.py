"""Tries Redis the way Celery reaches it."""

import ssl
from contextlib import suppress
from uuid import uuid4

from kombu.connection import Connection
from redis import RedisError, ResponseError

from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports.redis import OPTIONS, Transport
from bunkerflow.runtime.loop import Outage

_BAD_URL = "Give REDIS_URL as redis://HOST:6379/0 or rediss://…, with a password's special characters percent-encoded."


def try_out(url: str) -> str | None:
    """Returns the server's `maxmemory-policy`, if it tells. Raises `Outage` unless it takes writes."""
    scheme, _, rest = url.partition("://")
    # A password with a bare / ? or # in it would be taken for a host or a port, which errors repeat.
    if scheme not in ("redis", "rediss") or {*"/?#"} & {*rest.rpartition("@")[0]}:
        raise Outage(_BAD_URL)
    tls = scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    try:
        transport = Connection(url, transport=Transport, transport_options=OPTIONS, ssl=tls).transport
        with transport.create_channel(transport).client as client:
            client.lpushx(
                f"{OPTIONS['global_keyprefix']}{uuid4().hex}", ""
            )  # a write that leaves a missing key missing
            with suppress(ResponseError):
                policy: str | None = client.info("memory").get("maxmemory_policy")
                return policy
    except ValueError:
        raise Outage(_BAD_URL) from None
    except RedisError as error:
        raise Outage(f"{describe(error).rstrip('.')}. Check REDIS_URL, and that its user may write.") from None
    return None
