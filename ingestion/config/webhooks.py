"""`[webhooks.NAME]`: who is told of what, and in which form."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, model_validator

from ingestion.config.base import Section
from ingestion.config.pull import HeaderValue, Variable, matching

Kind = Literal["trades", "breaks", "alerts"]
WebhookName = Annotated[str, matching(r"[A-Za-z0-9._-]{1,64}", "a webhook's name is 1 to 64 of A-Z a-z 0-9 . _ -")]
Mailbox = Annotated[str, matching(r"[\w.+'-]+@[\w.-]+", "give one bare address, such as ops@example.com")]


class Webhook(Section):
    url: str = Field(default="", repr=False)
    url_env: Variable | None = None
    """Names the address instead, where it is itself the secret."""
    format: Literal["json", "slack", "teams", "email"] = "json"
    kinds: Annotated[frozenset[Kind], Field(min_length=1)] | None = None
    """All that the format can carry, unless given."""
    secret_env: Variable | None = None
    """Names the signing secrets or, for e-mail, the password."""
    timeout_seconds: float = Field(default=15, gt=0, le=120)
    to: list[Mailbox] = []
    sender: Mailbox | None = None
    user: HeaderValue | None = None

    def takes(self, kind: Kind) -> bool:
        return kind in self.kinds if self.kinds else (kind == "alerts" or self.format == "json")

    def parse_url(self, url: str) -> SplitResult:
        """Raises a `ValueError` that does not quote the address, which may be a secret."""
        schemes = ("smtp", "smtps") if self.format == "email" else ("https", "http")
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in schemes and parts.port != 0 and (parts.hostname or "").encode("idna")
        except ValueError:
            is_sound = False
        if not (is_sound and re.fullmatch(r"[!-~]+", url)):
            raise ValueError(f"the address is {schemes[0]}://HOST… or {schemes[1]}://HOST…, in ASCII without spaces")
        if "@" in parts.netloc:
            raise ValueError("a user and password do not belong in the address")
        return parts

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        if bool(self.url) == bool(self.url_env):
            raise ValueError("give either url or url_env")
        if self.url:
            self.parse_url(self.url)
        if self.format == "json" and not self.secret_env:
            raise ValueError("secret_env is needed to sign messages; for Slack, Teams or e-mail, set format instead")
        if self.format != "json" and (self.takes("trades") or self.takes("breaks")):
            raise ValueError(f"the format {self.format} carries only alerts")
        if self.format != "email":
            if self.to or self.sender or self.user:
                raise ValueError('to, sender and user are only for format = "email"')
        elif not (self.to and self.sender):
            raise ValueError("e-mail needs to and sender")
        elif bool(self.user) != bool(self.secret_env):
            raise ValueError("to log in to the mail server, give both user and secret_env")
        return self
