"""Looks at a file's columns, proposes a mapping for them, and turns a person's choices into its settings."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

import tomli_w

from bunkerflow.contract.problems import Problem, quote
from ingestion import config
from ingestion.channels.files import opening
from ingestion.channels.files.formats import detect
from ingestion.channels.files.mapping import suggesting
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import Columns, FileRefused, Reading
from ingestion.channels.files.tables import header
from ingestion.channels.files.tables.columns import is_same
from ingestion.config import mapping
from ingestion.config.mapping import Settings
from ingestion.config.source import Source
from ingestion.models import Mapping
from ingestion.values.amounts import labels
from ingestion.values.text import name_key
from ingestion.values.unused.contradictions import contradiction

BASIS = ("document", "sheet", "encoding")
"""The settings on which the columns, and the fields to choose them for, depend."""

_NO_HEADER = "No row names the columns. Put a row of titles above the first trade, and preview again."
_ALSO_OPTIONS = ("decimal", "date_order", "timezone", "encoding")
_MAY_SHARE_A_COLUMN = (
    {"tradedAtUtc", "deliveryDate", "sourceVersion"},
    {"tradeReference", "bdnNumber", "invoiceNumber"},
    {"counterparty", "customer"},
)


@dataclass(frozen=True)
class Proposal:
    source: str
    columns: Columns
    """Empty if the file cannot be read on this basis."""
    settings: Settings
    kept: Settings
    """Those of the settings that come from a saved mapping. The others are suggestions."""
    saved: Mapping | None
    """The mapping that is in force for these very columns."""
    obstacle: str = ""
    """Why there are no columns."""

    @property
    def configured(self) -> Source:
        return config.current().source(self.source)

    @property
    def document(self) -> str | None:
        return self.configured.document or self.settings.get("document")

    def problems(self, chosen: Settings) -> Iterator[Problem]:
        fields = chosen.get("fields", {})
        for field, name in fields.items():
            sharing = {other for other in fields if fields[other] == name}
            if len(sharing) > 1 and not any(sharing <= allowed for allowed in _MAY_SHARE_A_COLUMN):
                yield Problem(field, "repeated_name", f"{quote(name)} is chosen for another field too.")
        for field, name in self._unasked(chosen):
            doubted = (value for value in self.columns[name] if contradiction(name, value))
            if name not in chosen.get("ignore", ()) and (value := next(doubted, None)):
                message = f"{quote(name)} says {quote(value)}. Choose it, or tick it among the columns to ignore."
                yield Problem(field, "unused_field", message)
        if "fxRateToUsd" in chosen.get("defaults", ()) and not self._has_one_currency(chosen):
            yield Problem("currency", "required", "Give the currency that the fixed rate is for, as a fixed value.")
        if self.document and not (chosen.get("id") or self.is_id_configured):
            yield Problem("id", "required", "A document needs an id of its own: one reference may have many.")

    @property
    def is_id_configured(self) -> bool:
        return "id" in self.configured.model_fields_set or "sourceRecordId" in self.configured.fields

    def written(self, chosen: Settings) -> str:
        """Gives the choices in TOML. A column that was chosen for nothing is not read, whatever it is called."""
        kept = mapping.standing(self.configured, chosen)
        ignored = dict.fromkeys([*kept.get("ignore", ()), *(name for _, name in self._unasked(chosen))])
        kept["ignore"] = [name for name in ignored if name not in kept.get("fields", {}).values()]
        return tomli_w.dumps({key: kept[key] for key in mapping.KEYS if kept.get(key)})

    def unfed(self, written: str) -> list[Problem]:
        """Gives a problem for each needed field that has neither a column nor a fixed value."""
        read = config.current().mapped(self.source, written)
        fed = dict.fromkeys([*read.fields, *read.field_map.id_targets])
        return [Problem(field, "required", "Every row needs this.") for field in header.missing(fed, read)]

    def is_changed_by(self, written: str) -> bool:
        """Whether rows that were imported before would now be read by other settings."""
        return self.saved is None or self.saved.settings != written

    def _has_one_currency(self, chosen: Settings) -> bool:
        """Whether a fixed value or the price's title names it. A column may hold any currency next month."""
        if "currency" in {*chosen.get("defaults", ()), *self.configured.defaults, *self.configured.fields}:
            return True
        fields = chosen.get("fields", {}) | self.configured.fields
        titles = (fields.get(field, "") for field in ("priceUsdPerMt", "amountUsd"))
        return "currency" not in fields and any(labels.of_name(title).currency for title in titles)

    def _unasked(self, chosen: Settings) -> list[tuple[str, str]]:
        """Gives each field and column that a usual name would pair, although the column was chosen for nothing."""
        configured = self.configured
        read = config.current().mapped(
            self.source, tomli_w.dumps(mapping.standing(configured, chosen | {"ignore": []}))
        )
        named = set(map(name_key, read.fields.values()))
        spoken = (*configured.fields, *configured.defaults, *read.field_map.id_targets)
        plan = read.field_map.plan(tuple(self.columns))
        return [(field, name) for field, name in plan if field not in spoken and name_key(name) not in named]


def propose(file: IO[bytes], source: str, options: Options, basis: Settings | None = None) -> Proposal:
    """Starts from the source's mapping that shares most columns with the file. `basis` overrules its `BASIS`."""
    starts = [_start(file, source, options, basis, saved) for saved in opening.in_force(source)]
    starts = starts or [_start(file, source, options, basis, None)]
    start = max(starts, key=lambda each: (bool(each.saved), bool(each.columns), len(each.kept.get("fields", ()))))
    if start.saved and mapping.parse(start.saved.settings).get("document") == start.settings.get("document"):
        return start
    if basis is None and not start.kept:
        start = replace(start, settings=start.settings | {"document": suggesting.document(start.columns)})
    # A document cannot do with the reference for an id, as a trade can.
    kept = {key: value for key, value in start.settings.items() if key != "id" or value or not start.document}
    return replace(start, settings=suggesting.settings(start.columns, start.document, kept))


def sources_of(file: IO[bytes], options: Options) -> list[str]:
    """Names the sources that have a mapping for the file's columns."""
    seen: dict[tuple[str | None, ...], Columns] = {}
    found = set()
    for saved in Mapping.objects.filter(retired_at=None):
        read = config.current().mapped(saved.source, saved.settings)
        if (key := (read.sheet, read.encoding)) not in seen:
            seen[key] = _columns(file, saved.source, options, _basis(mapping.parse(saved.settings)))[0]
        if any(is_same(seen[key], each) for each in saved.headers):
            found.add(saved.source)
    return sorted(found)


def _start(file: IO[bytes], source: str, options: Options, basis: Settings | None, saved: Mapping | None) -> Proposal:
    """Proposes no more than what is left of a saved mapping."""
    settings = mapping.parse(saved.settings) if saved else {}
    once = {key: value for key in _ALSO_OPTIONS if (value := getattr(options, key))}
    basis = _basis(settings | once if basis is None else basis)
    columns, obstacle = _columns(file, source, options, basis)
    kept = _still_there(settings, columns) if saved else {}
    is_for_these = saved and any(is_same(columns, each) for each in saved.headers)
    return Proposal(source, columns, kept | once | basis, kept, saved if is_for_these else None, obstacle)


def _basis(settings: Settings) -> Settings:
    return {key: settings[key] for key in BASIS if settings.get(key)}


def _columns(file: IO[bytes], source: str, options: Options, basis: Settings) -> tuple[Columns, str]:
    """Gives those of the first table that may hold trades, or why there are none.

    Raises `FileRefused` if no setting could make the file legible.
    """
    settings = config.current().mapped(source, tomli_w.dumps(basis))
    reading, obstacle = Reading(source, settings, "", "", settings.dialect), ""
    try:
        detect.read(file, reading, options.sheet or settings.sheet, options.encoding or settings.encoding)
    except FileRefused as refusal:
        if refusal.code not in opening.MAPPABLE and not reading.tables:
            raise
        obstacle = _NO_HEADER if refusal.code == "missing_columns" else str(refusal)
    columns = next((table() for table in (*reading.tables, *reading.left_out)), {})
    return columns, "" if columns else obstacle


def _still_there(settings: Settings, columns: Columns) -> Settings:
    """Leaves out the basis, and whatever names a column that the file lacks."""
    now = {name_key(name): name for name in columns}
    kept = {key: value for key, value in settings.items() if key not in (*BASIS, "id")}
    kept["fields"] = {
        field: now[key] for field, name in kept.get("fields", {}).items() if (key := name_key(name)) in now
    }
    fixed = kept.get("defaults", {})
    if "fxRateToUsd" in fixed and "currency" not in fixed and "priceUsdPerMt" not in kept["fields"]:
        # The rate was for the currency in the title that is gone.
        kept["defaults"] = {field: value for field, value in fixed.items() if field != "fxRateToUsd"}
    kept["ignore"] = [now.get(name_key(name), name) for name in kept.get("ignore", ())]
    with suppress(KeyError):
        kept |= {"id": [now[name_key(name)] for name in settings.get("id", ())]}
    return kept
