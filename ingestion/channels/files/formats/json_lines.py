"""JSON Lines: one record to a line, so a broken line spoils only itself."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, takewhile
from typing import Any

from bunkerflow.contract.problems import Problem
from ingestion.channels.files.formats.text import Text
from ingestion.channels.files.reading import Reading, with_remarks
from ingestion.channels.files.tables import header, signs
from ingestion.config.source import Source
from ingestion.pipeline.prepare import MAX_RECORD_BYTES, parse_record
from ingestion.pipeline.records import Offset, RawRecord
from ingestion.values.unused.remarks import remarks, wrapper_remarks

_SAMPLED_RECORDS = 100
_OF_A_WHOLE_FILE = {"currency", "unit", "status", "tradedAtUtc", "sourceVersion", "counterparty"}
_TOO_LONG = Problem("", "record_too_large", "The line is longer than a record's limit of 256 KiB.")


def starts(text: Text, source: Source) -> bool:
    """Whether text that starts with an object is JSON Lines, as opposed to one document or several spread out."""
    with closing(text.lines()) as lines:
        first, *others = islice(filter(str.strip, lines), 3)
    fields = parse_record("", _bytes(first), "").fields
    if fields is not None:
        return not header.is_wrapper(fields, source)
    if not others:
        return '"' in first and "[" not in first and first.count("{") == 1
    return first.strip() != "{" and not first.rstrip().endswith("[") and all(line[0] == "{" for line in others)


def read(text: Text, reading: Reading) -> Iterator[RawRecord]:
    with closing(text.lines()) as lines:
        sample = list(islice(filter(str.strip, lines), _SAMPLED_RECORDS))
    header.require_known_fields((parse_record("", _bytes(line), "").fields for line in sample), reading.source)
    said: dict[str, Any] = {}
    for line in takewhile(lambda line: _is_preamble(line, reading.source), sample):
        fields = parse_record("", _bytes(line), "").fields
        said |= remarks("title", line) if fields is None else wrapper_remarks(fields)
    return (with_remarks(record, said) for record in _records(text.lines(), reading))


def _is_preamble(line: str, source: Source) -> bool:
    """Whether the line, if no record comes before it, is about the file: {"currency": "EUR"}, or a comment."""
    if (fields := parse_record("", _bytes(line), "").fields) is None:
        return not line.lstrip().startswith("{") and not signs.IMO.search(line)
    return header.fed_fields(fields, source) <= _OF_A_WHOLE_FILE


def _records(lines: Iterable[str], reading: Reading) -> Iterator[RawRecord]:
    source, stream, dialect, suffix = reading.source_name, reading.stream, reading.own_dialect({}), reading.origin("")
    for number, line in enumerate(lines, 1):
        if line.isspace() and len(line) <= MAX_RECORD_BYTES:
            reading.skipped.add("blank", f"line {number}")
            continue
        raw, origin, mark = _bytes(line), f"line {number}{suffix}", Offset(stream, number)
        if len(raw) > MAX_RECORD_BYTES:
            yield RawRecord(source, None, raw, origin, problems=[_TOO_LONG], mark=mark)
        else:
            yield parse_record(source, raw, origin, mark=mark, dialect=dialect)


def _bytes(line: str) -> bytes:
    return line.removesuffix("\n").encode("utf-8", "surrogateescape")
