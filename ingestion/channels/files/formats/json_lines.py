"""JSON Lines: one record to a line, so a broken line spoils only itself."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress, islice, takewhile
from operator import not_
from typing import Any

from bunkerflow.contract.problems import Problem
from ingestion.channels.files.formats.text import Text
from ingestion.channels.files.reading import Reading, with_remarks
from ingestion.channels.files.tables import columns, header, signs
from ingestion.config.source import Source
from ingestion.pipeline.batches import Records
from ingestion.pipeline.parsing import parse_record, parse_records
from ingestion.pipeline.records import MAX_RECORD_BYTES, Block, Places, RawRecord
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


def read(text: Text, reading: Reading) -> Iterator[RawRecord | Block]:
    with closing(text.lines()) as lines:
        sample = list(islice(filter(str.strip, lines), _SAMPLED_RECORDS))
    columns.meet_objects(reading, [parse_record("", _bytes(line), "").fields for line in sample])
    said: dict[str, Any] = {}
    for line in takewhile(lambda line: _is_preamble(line, reading.source), sample):
        fields = parse_record("", _bytes(line), "").fields
        said |= remarks("title", line) if fields is None else wrapper_remarks(fields)
    pieces = _pieces(text, reading)
    if not said:
        return pieces
    return (with_remarks(record, said) for piece in pieces for record in Records([piece]))


def _is_preamble(line: str, source: Source) -> bool:
    """Whether the line, if no record comes before it, is about the file: {"currency": "EUR"}, or a comment."""
    if (fields := parse_record("", _bytes(line), "").fields) is None:
        return not line.lstrip().startswith("{") and not signs.IMO.search(line)
    return header.fed_fields(fields, source) <= _OF_A_WHOLE_FILE


def _pieces(text: Text, reading: Reading) -> Iterator[RawRecord | Block]:
    source, stream, dialect, suffix = reading.source_name, reading.stream, reading.own_dialect({}), reading.origin("")
    last = 0
    for page in text.pages():
        raws = _bytes(page).split(b"\n")
        numbers: Sequence[int] = range(last + 1, last + 1 + len(raws))
        last = numbers[-1]
        if min(raws) < b"{" or max(raws) >= b"|":  # not every line starts as a record does
            is_blank = [len(raw) < MAX_RECORD_BYTES and not raw.decode(errors="replace").strip() for raw in raws]
            for number in compress(numbers, is_blank):
                reading.skipped.add("blank", f"line {number}")
            is_kept = list(map(not_, is_blank))
            raws, numbers = list(compress(raws, is_kept)), list(compress(numbers, is_kept))
        for piece in parse_records(source, raws, Places.in_file(stream, numbers, ("line ", suffix)), dialect):
            if isinstance(piece, RawRecord) and len(piece.raw) > MAX_RECORD_BYTES:
                piece.problems = [_TOO_LONG]  # it has been cut, so its length is not known
            yield piece


def _bytes(line: str) -> bytes:
    return line.removesuffix("\n").encode("utf-8", "surrogateescape")
