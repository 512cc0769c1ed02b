"""Finds the mapping that a file's record is read by, once the record is a dead letter or stored input."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.database import prepared
from bunkerflow.messaging.models import DeadLetter
from ingestion import config
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.models import Mapping
from ingestion.pipeline.rejections import Context
from ingestion.values import names
from ingestion.values.dialect import Dialect
from ingestion.values.text import name_key

Fields = dict[str, Any]

_PLACE = re.compile(r" \(column \d+\)$")


class Mappings:
    """Reads each source's mappings once. Make a new one for each task, so that a change is in force at once."""

    def __init__(self, *, with_retired: bool = False) -> None:
        self._with_retired = with_retired
        self._by_source: dict[str, list[tuple[frozenset[str], str]]] = {}

    def source(self, name: str, channel: str, fields: Fields) -> Source:
        """Gives the settings for a record with these fields. Only a file's record is ever read by a mapping."""
        fitting = self.fitting(name, fields) if channel == Channel.FILE else []
        return fitting[0] if fitting else config.current().source(name)

    def fitting(self, name: str, fields: Fields) -> list[Source]:
        """Gives the source under each mapping that was saved for such a record: the closest first, then the newest."""
        if name not in self._by_source:
            self._by_source[name] = list(self._headers(name))
        if not self._by_source[name]:
            return []
        own = _keys(tuple(names.selector(place) for place, _ in names.leaves(fields)))
        found = []
        for header, text in sorted(self._by_source[name], key=lambda each: (len(own - each[0]), len(each[0]))):
            source = config.current().mapped(name, text)
            # A JSON record may lack a field that the first ones of its file had, or have a further one.
            if own <= header or (source.fields and _keys(tuple(source.fields.values())) <= own):
                found.append(source)
        return found

    def _headers(self, name: str) -> Iterable[tuple[frozenset[str], str]]:
        for text, headers, retired_at in _saved([name]):
            if self._with_retired or not retired_at:
                yield from ((_keys(tuple(header)), text) for header in json.loads(headers))


def source_of(letter: DeadLetter) -> Source:
    if letter.channel != Channel.FILE:
        return config.current().source(letter.source)
    fields = letter.record_fields
    if fields is None:  # a row with a spoilt cell has its names only in its raw input
        with suppress(jsontext.JsonError):
            fields = jsontext.parse(bytes(letter.raw)).value
    return Mappings().source(letter.source, letter.channel, fields if isinstance(fields, dict) else {})


def dialect_of(letter: DeadLetter, source: Source) -> Dialect:
    """Keeps what the letter's import said for itself. What its mapping said follows the mapping, which is `source`."""
    if not (stored := Context.of(letter.context).dialect):
        return source.dialect
    then = config.current().source(letter.source, stored).dialect
    following = [key for key in ("decimal", "date_order", "timezone") if getattr(stored, key) == getattr(then, key)]
    return replace(stored, **{key: getattr(source.dialect, key) for key in (*following, "mapping")})


def with_documents() -> Config:
    """Gives the configuration in which a source also has the kind of document that its mapping declares."""
    current = config.current()
    in_force = Mapping.objects.filter(retired_at=None).order_by("source", "id").values_list("source", "settings")
    mapped = {name: current.mapped(name, text) for name, text in in_force}
    declaring = {name: each for name, each in mapped.items() if each.document and name not in current.documents}
    return Config.model_construct(rules=current.rules, deals=current.deals, sources=current.sources | declaring)


@lru_cache(maxsize=64)
def _keys(columns: tuple[str, ...]) -> frozenset[str]:
    """Leaves out what stands around a table, such as `(title)`."""
    return frozenset(name_key(_PLACE.sub("", name)) for name in columns if not name.startswith("("))


@prepared.Query
def _saved(sources: Collection[str]) -> QuerySet[Any, Any]:
    newest_first = Mapping.objects.filter(source__among=sources).order_by("-id")
    return newest_first.values_list("settings", Cast("headers", TextField()), "retired_at")
