"""A message as the body and headers of a request."""

import hmac
import html
import re
import time
from base64 import b64decode, b64encode
from typing import NamedTuple

from bunkerflow.contract import jsontext
from landing.webhooks.channels.failure import Failure
from landing.webhooks.messages import Message


class Request(NamedTuple):
    body: bytes
    headers: dict[str, str]


class Signed:
    """Signs as Standard Webhooks does, once with each secret, so that they can be rotated."""

    def __init__(self, secrets: str, variable: str) -> None:
        encoded = [each.removeprefix("whsec_").rstrip("=") for each in re.findall(r"[^\s,]+", secrets)]
        try:
            self._keys = [b64decode(each + "=" * (-len(each) % 4), validate=True) for each in encoded]
        except ValueError:
            self._keys = []
        if not (self._keys and all(self._keys)):
            example = "whsec_$(openssl rand -base64 32)"
            raise Failure(f"The environment variable {variable} must hold a secret in base64, such as {example}.")

    def __call__(self, message: Message) -> Request:
        now = str(int(time.time()))
        signed = f"{message.id}.{now}.".encode() + message.body
        signatures = " ".join(f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}" for key in self._keys)
        return Request(
            message.body, {"webhook-id": message.id, "webhook-timestamp": now, "webhook-signature": signatures}
        )


def for_slack(message: Message) -> Request:
    """Slack finds mentions and links between angle brackets even where its other markup is off."""
    plain = dict.fromkeys(["mrkdwn", "link_names", "unfurl_links", "unfurl_media"], False)
    return Request(jsontext.dumps({"text": html.escape(message.text, quote=False), **plain}), {})


def for_teams(message: Message) -> Request:
    """A card's `TextBlock` would be read as Markdown, whereas a `TextRun` is not. A mention needs an entity."""
    text = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": message.text}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [text]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return Request(jsontext.dumps({"type": "message", "attachments": [attachment]}), {})
