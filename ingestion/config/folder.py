from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ingestion.config.base import Section


class Folder(Section):
    path: Path
    """Relative to the configuration file."""
    every_seconds: float = Field(default=2, gt=0, le=86_400)
    settle_seconds: float = Field(default=5, ge=0, le=86_400)
    """How long a file must have been left alone before it is read."""

    @field_validator("path", mode="before")
    @classmethod
    def _not_blank(cls, path: Any) -> Any:
        if isinstance(path, str) and (not path.strip() or "\0" in path):
            raise ValueError("name a folder, such as inbox/supplier")
        return path
