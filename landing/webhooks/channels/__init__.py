"""The ways to hand one message over. No error of theirs quotes an address, a secret or a server's words."""

import os
from typing import Protocol

from ingestion.config.webhooks import Webhook
from landing.webhooks.channels import formats
from landing.webhooks.channels.failure import Failure
from landing.webhooks.channels.mail import Mail
from landing.webhooks.channels.web import Web
from landing.webhooks.messages import Message, digest


class Channel(Protocol):
    def send(self, message: Message) -> None:
        """Returns once the other side has taken it, or raises `Failure`."""

    def close(self) -> None: ...


def connect(settings: Webhook) -> Channel:
    """Reads the webhook's variables, so that only a sender needs them. Raises `Failure`, and sends nothing yet."""
    try:
        url = settings.parse_url(settings.url or _variable(settings.url_env))
    except ValueError as error:
        raise Failure(f"The environment variable {settings.url_env} is not usable: {error}.") from None
    if settings.format == "email":
        return Mail(url, settings, _variable(settings.secret_env) if settings.user else "")
    if settings.format == "json":
        return Web(url, settings, formats.Signed(_variable(settings.secret_env), str(settings.secret_env)))
    return Web(url, settings, formats.for_slack if settings.format == "slack" else formats.for_teams)


def fingerprint(settings: Webhook) -> str:
    """Changes with the settings, the address, or a secret that was missing. It is stored, so no password goes in."""
    url, secret = (os.environ.get(name or "", "") for name in (settings.url_env, settings.secret_env))
    return digest(ascii([settings.model_dump(exclude={"kinds"}), url, bool(secret)]).encode())


def _variable(name: str | None) -> str:
    if value := os.environ.get(name or "", "").strip():
        return value
    raise Failure(f"The environment variable {name} is not set for the process that sends webhooks.")
