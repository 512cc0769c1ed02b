"""Which of a source's fields the records of a dry run were read from, and which were passed over."""

from collections.abc import Iterator, Mapping
from typing import Any

from ingestion.config.source import Source
from ingestion.pipeline.preview.causes import printable
from ingestion.values import names
from ingestion.values.names import Place
from ingestion.values.text import MAX_LENGTH, is_blank

_MOST_NAMES = 500


class FieldUse:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._selectors = source.fields | dict(zip(source.field_map.id_targets, source.id, strict=True))
        self._feeders: dict[str, dict[str, None]] = {}
        self._seen: dict[Place, None] = {}
        self._used: set[Place] = set()

    def add(self, fields: Mapping[str, Any]) -> None:
        field_map, fed = self._source.field_map, {}
        used: list[Place] = []
        for target, path in field_map.paths.items():
            for match in path.finditer(fields):
                used.append(match.parts)
                if not is_blank(match.obj):
                    fed[target] = self._selectors[target]
        for target, name in field_map.plan(tuple(fields)):
            if target not in fed:
                used.append((name,))
                if not is_blank(fields[name]):
                    fed[target] = name
        for target, name in (dict.fromkeys(self._source.defaults, "(default)") | fed).items():
            if len(feeders := self._feeders.setdefault(target, {})) < _MOST_NAMES:
                feeders[_shown(name)] = None
        if len(self._seen) < _MOST_NAMES:
            self._seen.update(dict.fromkeys(_places(fields) if field_map.paths else zip(fields)))
            self._used.update(place[:depth] for place in used for depth in range(1, len(place) + 1))

    def mapping(self) -> dict[str, list[str]]:
        """By contract field, the source's fields that fed it. A needed field is listed even if none did."""
        feeders = {target: list(names) for target, names in self._feeders.items()}
        if self._source.id:
            feeders["sourceRecordId"] = [
                name for part in self._source.field_map.id_targets for name in feeders.get(part, [])
            ]
        elif "sourceRecordId" not in feeders:
            feeders["sourceRecordId"] = [] if self._source.document else feeders.get("tradeReference", [])
        if customers := feeders.pop(names.CUSTOMER, []):
            feeders["counterparty"] = feeders.get("counterparty", []) + customers
        needed = names.needed(self._source.document)
        return {
            field: feeders.get(field, []) for field in self._source.field_names if field in feeders or field in needed
        }

    def unused(self) -> list[str]:
        return [_shown(".".join(map(str, place))) for place in self._seen if place not in self._used][:_MOST_NAMES]


def _places(fields: Mapping[str, Any]) -> Iterator[Place]:
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            yield from ((name, *inner) for inner in _places(value))
        else:
            yield (name,)


def _shown(name: str) -> str:
    return printable(name[:MAX_LENGTH])
