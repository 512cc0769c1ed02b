"""`bunkerflow.toml`: the sources, and the rules that can be changed. It is read once per process."""

import tomllib
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from pydantic import ValidationError, field_validator

from bunkerflow.orders.regions.config import RegionConfig
from ingestion.config.base import Section
from ingestion.config.deals import Deals
from ingestion.config.mapping import laid_under
from ingestion.config.rules import Rules
from ingestion.config.source import Source
from ingestion.config.webhooks import Webhook, WebhookName
from ingestion.values import identity, ports
from ingestion.values.dialect import Dialect

_DEFAULT_PATH = Path("bunkerflow.toml")
_UNCONFIGURED = Source()


class Config(Section):
    rules: Rules = Rules()
    deals: Deals = Deals()
    region: RegionConfig | None = None
    sources: dict[str, Source] = {}
    webhooks: dict[WebhookName, Webhook] = {}

    @field_validator("sources")
    @classmethod
    def _canonical_names(cls, sources: dict[str, Source]) -> dict[str, Source]:
        named = {identity.source_name(name): source for name, source in sources.items()}
        if len(named) < len(sources):
            raise ValueError("two sources have the same name but for its case")
        return named

    @field_validator("sources")
    @classmethod
    def _one_source_per_topic(cls, sources: dict[str, Source]) -> dict[str, Source]:
        readers: dict[str, str] = {}
        for name, source in sources.items():
            if source.kafka and (first := readers.setdefault(source.kafka.topic, name)) != name:
                raise ValueError(f"{first} and {name} both read the topic {source.kafka.topic}")
        return sources

    @field_validator("sources")
    @classmethod
    def _one_source_per_folder(cls, sources: dict[str, Source]) -> dict[str, Source]:
        watchers: dict[Path, str] = {}
        for name, source in sources.items():
            if source.folder and (first := watchers.setdefault(beside_file(source.folder.path), name)) != name:
                raise ValueError(f"{first} and {name} both watch the folder {source.folder.path}")
        return sources

    @property
    def documents(self) -> dict[str, Source]:
        """The sources that declare a kind of document."""
        return {name: source for name, source in self.sources.items() if source.document}

    def source(self, name: str, dialect: Dialect | None = None) -> Source:
        """With a record's dialect, it gives the settings by which that record is read."""
        if dialect and dialect.mapping:
            return self.mapped(name, dialect.mapping)
        return self.sources.get(name, _UNCONFIGURED)

    @cached_property
    def mapped(self) -> Callable[[str, str], Source]:
        """Gives a source as a mapping completes it."""
        return lru_cache(maxsize=256)(lambda name, mapping: laid_under(self.source(name), mapping))


def current() -> Config:
    """Raises `ImproperlyConfigured`, naming every mistake."""
    return _load(str(settings.BUNKERFLOW_CONFIG), settings.BUNKERFLOW_DEMO_URL)


def file_path() -> Path:
    return Path(settings.BUNKERFLOW_CONFIG or _DEFAULT_PATH)


def region() -> RegionConfig | None:
    return current().region


def beside_file(path: Path) -> Path:
    """A path from the configuration file means the same wherever a process was started."""
    return (file_path().parent / path).resolve()


def port_list() -> ports.PortList:
    path = Path(settings.BUNKERFLOW_PORTS or ports.SHIPPED_LIST)
    try:
        return ports.load(path)
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(f"BUNKERFLOW_PORTS: cannot use {path}: {_reason(error)}.") from None


def check(**kwargs: Any) -> list[Any]:
    """Reads the configuration and a user's own list of ports, so that a mistake stops the start, not a record."""
    current()
    if settings.BUNKERFLOW_PORTS:
        port_list()
    return []


@cache
def _load(named_path: str, demo_url: str) -> Config:
    path = Path(named_path or _DEFAULT_PATH)
    config = _read(path) if named_path or path.exists() else Config()
    if not demo_url:
        return config
    demo = _parse(settings.BUNKERFLOW_DEMO_CONFIG.read_text("utf-8").replace("{demo_url}", demo_url))
    return config.model_copy(update={"sources": demo.sources | config.sources})


def _read(path: Path) -> Config:
    try:
        return _parse(path.read_text("utf-8-sig"))
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(mistake)}" for mistake in error.errors())
        raise ImproperlyConfigured(f"{path} is not valid:{mistakes}") from None
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(f"Cannot read the configuration file {path}: {_reason(error)}.") from None


def _parse(text: str) -> Config:
    return Config.model_validate(tomllib.loads(text, parse_float=Decimal))


def _reason(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "it is not saved as UTF-8"
    return getattr(error, "strerror", None) or str(error)


def _describe(mistake: Mapping[str, Any]) -> str:
    key = ".".join(map(str, mistake["loc"]))
    reason = "unknown key" if mistake["type"] == "extra_forbidden" else mistake["msg"]
    return f"{key}: {reason.removeprefix('Value error, ')}"
