from pydantic import Field, HttpUrl

from ingestion.config.base import Section


class Pull(Section):
    url: HttpUrl
    every_seconds: float = Field(default=60, gt=0)
