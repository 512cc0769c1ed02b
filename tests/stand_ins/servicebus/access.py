"""Shared access rules, and the signed tokens by which a client proves that it holds a rule's key."""

import base64
import hmac
import time
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

TOPIC = "bunkerflow-events"
DEAD_LETTER_QUEUE = "bunkerflow-deadletter"


class Role(StrEnum):
    """The three rules that Terraform creates, and the emulator's root rule for a test's own clients."""

    SEND = "gateway-send"
    LISTEN = "landing-listen"
    DEAD_LETTER = "gateway-deadletter-send"
    ROOT = "RootManageSharedAccessKey"


class Rule(NamedTuple):
    key: str
    entity: str | None
    rights: set[str]

    def allows(self, right: str, path: str) -> bool:
        return right in self.rights and self.entity in (None, path.partition("/")[0])


RULES = {
    Role.SEND: Rule("send-key", TOPIC, {"Send"}),
    Role.LISTEN: Rule("listen-key", TOPIC, {"Listen"}),
    Role.DEAD_LETTER: Rule("dead-letter-key", DEAD_LETTER_QUEUE, {"Send"}),
    Role.ROOT: Rule("SAS_KEY_VALUE", None, {"Send", "Listen"}),
}


def signer(token: str) -> Role | None:
    """Whose key signed the token, unless it is malformed, forged or out of date."""
    try:
        claims = dict(pair.split("=", 1) for pair in token.removeprefix("SharedAccessSignature ").split("&"))
        role, expiry, signature = Role(claims["skn"]), int(claims["se"]), unquote(claims["sig"])
        # The resource is signed as it was sent, still percent-encoded.
        digest = hmac.digest(RULES[role].key.encode(), f"{claims['sr']}\n{expiry}".encode(), "sha256")
    except (KeyError, ValueError):
        return None
    return role if signature == base64.b64encode(digest).decode() and expiry > time.time() else None
