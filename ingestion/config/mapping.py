"""A mapping: settings for reading a source's files that were chosen in the console. The configuration file wins."""

import tomllib
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from bunkerflow.contract.jsontext import Number
from ingestion.config.source import Source
from ingestion.values import names
from ingestion.values.dialect import Dialect
from ingestion.values.text import name_key

Settings = dict[str, Any]
"""A source's table, as TOML gives it."""

KEYS = (
    *("document", "id", "decimal", "date_order", "timezone", "encoding", "sheet", "short_rows"),
    *("cancelled_statuses", "live_statuses", "fees", "credit_types", "ignore", "fields", "defaults"),
)
_BY_FIELD = ("fields", "defaults")


class MappedSource(Source):
    mapping: str

    @cached_property
    def dialect(self) -> Dialect:
        return replace(super().dialect, mapping=self.mapping)


def parse(text: str) -> Settings:
    return tomllib.loads(text, parse_float=Decimal)


def settings_of(source: Source) -> Settings:
    """Gives what the source says on reading a file."""
    return {key: _in_toml(getattr(source, key)) for key in KEYS if key in source.model_fields_set}


def standing(configured: Source, saved: Mapping[str, Any]) -> Settings:
    """Gives those of a mapping's settings on which the configuration is silent."""
    kept = {key: value for key, value in saved.items() if key not in configured.model_fields_set}
    document = kept.get("document", configured.document)
    if document != "invoice":
        kept |= {"fees": [], "credit_types": []}
    free = names.fields_of(document).keys() - configured.fields.keys() - configured.defaults.keys()
    ignored = set(map(name_key, configured.ignore))
    kept["ignore"] = [name for name in saved.get("ignore", ()) if name_key(name) not in ignored]
    for table in _BY_FIELD:
        kept[table] = {field: value for field, value in saved.get(table, {}).items() if field in free}
    kept["fields"] = {field: name for field, name in kept["fields"].items() if name_key(name) not in ignored}
    return {key: value for key, value in kept.items() if value}


def overruled(configured: Source, saved: Mapping[str, Any]) -> list[str]:
    """Names the settings of a mapping for which the configuration has another."""
    used, found = _joined(configured, saved), []
    for key, value in saved.items():
        if key in _BY_FIELD:
            found += [f"{key}.{field}" for field in value if used.get(key, {}).get(field) != value[field]]
        elif key != "ignore" and used.get(key) != value:
            found.append(key)
    return found


def laid_under(configured: Source, mapping: str) -> MappedSource:
    """Raises `pydantic.ValidationError` if the mapping could not stand in the configuration file."""
    joined = _joined(configured, parse(mapping))
    checked = Source.model_validate(joined)
    values = {key: getattr(checked if key in KEYS else configured, key) for key in Source.model_fields}
    return MappedSource.model_construct(configured.model_fields_set | set(joined), **values, mapping=mapping)


def _joined(configured: Source, saved: Mapping[str, Any]) -> Settings:
    own, kept = settings_of(configured), standing(configured, saved)
    both = {table: kept.get(table, {}) | own.get(table, {}) for table in _BY_FIELD}
    joined = kept | own | both | {"ignore": [*own.get("ignore", ()), *kept.get("ignore", ())]}
    return {key: value for key, value in joined.items() if value}


def _in_toml(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: Decimal(each) if isinstance(each, Number) else each for name, each in value.items()}
    return list(value) if isinstance(value, tuple) else value and str(value)
