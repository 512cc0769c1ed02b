import re
from typing import Literal

from pydantic import Field, field_validator

from ingestion.config.base import Section

_TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


class Kafka(Section):
    topic: str
    group: str = Field(default="bunkerflow-ingestion", min_length=1, max_length=249)
    tombstone: Literal["hold", "skip", "cancel"] = "hold"

    @field_validator("topic")
    @classmethod
    def _legal_name(cls, topic: str) -> str:
        if not _TOPIC_NAME.fullmatch(topic):
            raise ValueError("a topic's name is 1 to 249 of A-Z, a-z, 0-9, dot, underscore and hyphen")
        return topic
