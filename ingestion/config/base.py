from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of the configuration file. A misspelt key must never pass for an absent one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
