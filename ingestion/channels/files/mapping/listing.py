"""The mappings in force, as a person needs to see them."""

from dataclasses import dataclass

import tomli_w

from ingestion import config
from ingestion.config import mapping
from ingestion.config.source import Source
from ingestion.models import Mapping


@dataclass(frozen=True)
class Listed:
    saved: Mapping

    @property
    def configured(self) -> Source:
        return config.current().source(self.saved.source)

    @property
    def toml(self) -> str:
        return as_toml(self.saved.source, self.saved.settings)

    @property
    def overruled(self) -> list[str]:
        return mapping.overruled(self.configured, mapping.parse(self.saved.settings))

    @property
    def is_idle(self) -> bool:
        """Whether the configuration file speaks on all that it says."""
        return not mapping.standing(self.configured, mapping.parse(self.saved.settings))


def in_force() -> list[Listed]:
    return list(map(Listed, Mapping.objects.filter(retired_at=None).order_by("source", "-id")))


def as_toml(source: str, settings: str) -> str:
    """Gives a configuration that reads the file as the mapping does, with what the present one says on that."""
    return tomli_w.dumps({"sources": {source: mapping.settings_of(config.current().mapped(source, settings))}})
