"""The `[region]` table of `bunkerflow.toml`. The file's loader, a layer above, hands it down."""

import os
from collections.abc import Callable
from typing import Annotated, Self
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from bunkerflow.orders.errors import Conflict
from bunkerflow.runtime.hooks import Hook

NAME_PATTERN = r"[a-z0-9][a-z0-9._-]{0,63}"
Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]


class Peer(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    key_env: str = ""

    @field_validator("url")
    @classmethod
    def _base_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or {*"?#@"} & {*url}:
            raise ValueError("must be an http:// or https:// address, without a password or a query")
        return url.rstrip("/")

    @property
    def key(self) -> str:
        return os.environ.get(self.key_env, "").strip()


class RegionConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    sync_seconds: float = Field(2, ge=0.05, le=3600)
    peers: dict[Name, Peer] = {}
    retired: list[Name] = []

    @model_validator(mode="after")
    def _each_name_once(self) -> Self:
        names = [self.name, *self.peers, *self.retired]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"{twice[0]} can be only one of this region, a peer and a retired region")
        return self


loaders: Hook[Callable[[], RegionConfig | None]] = Hook()


def current() -> RegionConfig | None:
    """This installation's region, or None if it has a stock of its own."""
    return next((load() for load in loaders), None)


def required() -> RegionConfig:
    if region := current():
        return region
    raise Conflict("no_regions", "This installation is no region: bunkerflow.toml has no [region].")


def check_keys(region: RegionConfig) -> None:
    for name, peer in region.peers.items():
        if peer.key_env and not peer.key:
            raise ImproperlyConfigured(f"region.peers.{name}.key_env: the variable {peer.key_env} is not set.")
