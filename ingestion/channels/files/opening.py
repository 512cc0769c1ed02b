"""Starts a pass over a file, under the mapping that was saved for its columns if its source has any."""

from collections.abc import Iterator
from typing import IO

from bunkerflow.contract.problems import quote
from ingestion import config
from ingestion.channels.files import new_source
from ingestion.channels.files.formats import detect
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import FileRefused, Reading
from ingestion.config import mapping
from ingestion.config.source import Source
from ingestion.models import Mapping
from ingestion.pipeline.records import Block, RawRecord

MAPPABLE = ("columns_changed", "missing_columns", "repeated_name", "unknown_encoding", "unknown_sheet")
"""The refusals that other settings may answer."""


def open_file(
    file: IO[bytes], name: str, source: str, digest: str, options: Options
) -> tuple[Reading, Iterator[RawRecord | Block]]:
    """Raises `FileRefused`, and then none of the file has been yielded."""

    def read(settings: Source, saved: Mapping | None = None) -> tuple[Reading, Iterator[RawRecord | Block]]:
        reading = Reading(source, settings, name, new_source.stream_of(source, digest), options.dialect(settings))
        reading.may_be_unfinished, reading.mapping = options.may_be_unfinished, saved
        return reading, detect.read(
            file, reading, options.sheet or settings.sheet, options.encoding or settings.encoding
        )

    current = config.current()
    if options.mapping is not None:
        return read(current.mapped(source, options.mapping))
    if not (mappings := in_force(source)):
        return read(current.source(source))
    refusals = []

    def by_first(candidates: list[Mapping]) -> tuple[Reading, Iterator[RawRecord | Block]] | None:
        for saved in candidates:
            try:
                reading, records = read(current.mapped(source, saved.settings), saved)
            except FileRefused as refusal:
                if refusal.code not in MAPPABLE:
                    raise
                refusals.append(refusal)
            else:
                reading.notes[:0] = _notes(saved, reading.source, options)
                return reading, records
        return None

    if not (opened := by_first(mappings)):
        raise min(refusals, key=lambda each: MAPPABLE.index(each.code))
    sheet = None if options.sheet else opened[0].source.sheet
    others = [each for each in mappings if sheet and current.mapped(source, each.settings).sheet not in (None, sheet)]
    if other := by_first(others):
        raise FileRefused(
            "unknown_sheet",
            f"The sheets {quote(str(sheet))} and {quote(str(other[0].source.sheet))} each have a mapping. "
            "Import the file once for each, and name the sheet. Or forget the mapping that is out of date.",
        )
    # Trying the others has moved the file's position.
    return (others and by_first(mappings)) or opened


def in_force(source: str) -> list[Mapping]:
    """Gives a source's mappings, the newest first, unless the configuration file has taken over all that they say."""
    configured = config.current().source(source)
    saved = list(Mapping.objects.filter(source=source, retired_at=None).order_by("-id"))
    return saved if any(mapping.standing(configured, mapping.parse(each.settings)) for each in saved) else []


def _notes(saved: Mapping, source: Source, options: Options) -> list[str]:
    notes = [f"Read by {saved}, which {saved.saved_by} saved on {saved.saved_at.date()}."]
    if sheet := options.sheet or source.sheet:
        notes.append(f"Only the sheet {quote(sheet)} is read.")
    if source.ignore:
        notes.append(f"Ignored, whatever they say: {', '.join(map(quote, source.ignore))}.")
    if source.defaults:
        notes.append(f"Fixed values: {', '.join(f'{field} = {value}' for field, value in source.defaults.items())}.")
    if overruled := mapping.overruled(config.current().source(saved.source), mapping.parse(saved.settings)):
        notes.append(f"The configuration file overrules the mapping's {', '.join(overruled)}.")
    return notes
