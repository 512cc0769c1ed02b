"""Tells a file's format from its first bytes. An upload has no name, and names often lie."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

from bunkerflow.contract.problems import quote
from ingestion.channels.files.formats import archives, delimited, json_document, json_lines, workbooks
from ingestion.channels.files.formats.text import Text, csv_encoding
from ingestion.channels.files.reading import FileRefused, NoTrades, Reading
from ingestion.channels.files.tables import table
from ingestion.pipeline.preview.causes import printable
from ingestion.pipeline.records import Block, RawRecord
from ingestion.values.text import MAX_LENGTH

_OTHERS = {
    b"%PDF": "a PDF",
    b"PAR1": "Parquet",
    b"\x89PNG": "an image",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
}
_TAR, _TAR_AT = b"ustar", 257
_HEAD_LENGTH = 64 * 1024

_ARRAY = re.compile(r"\s*\[\s*(?:[{\]]|$)")
_OBJECT = re.compile(r'\s*\{\s*["}]')
_OBJECT_ON_A_LINE = re.compile(r'[\r\n]\{[ \t]*"')
_JSON_NAME = re.compile(r'\{\s*"[^"\n]{1,200}"\s*:')
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)


def read(file: IO[bytes], reading: Reading, sheet: str | None, declared: str | None) -> Iterator[RawRecord | Block]:
    if not archives.is_archive(_start(file)) or workbooks.is_workbook(file):
        return _read_one(file, reading, sheet, declared)
    found, refusals = [], []
    for number, (name, member) in enumerate(archives.members(file), 1):
        name = printable(name[-MAX_LENGTH:])
        inner = replace(reading, stream=f"{reading.stream} {number}", expected_records=None, may_be_unfinished=False)
        inner.file_name = reading.origin(name) if name else reading.file_name
        try:
            found.append(_read_one(_seekable(member), inner, sheet, declared))
        except FileRefused as error:
            message = f"In {quote(name)}: {error}" if name else str(error)
            refusals.append(FileRefused(error.code, message, error.details))
            if not isinstance(error, NoTrades):
                raise refusals[-1] from None
            reading.notes.append(f"{quote(name)} was left out: it has no trades.")
        reading.expected_records = (reading.expected_records or 0) + (inner.expected_records or 0)
    if not found:
        raise refusals[0] if refusals else FileRefused("empty_file", "The archive is empty.")
    return chain.from_iterable(found)


def _seekable(member: IO[bytes]) -> IO[bytes]:
    """A workbook is read back and forth, and each step back would unpack it again."""
    if not archives.is_archive(_start(member)):
        return member
    member.seek(0)
    return io.BytesIO(member.read())


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(_TAR_AT + len(_TAR))


def _read_one(
    file: IO[bytes], reading: Reading, sheet: str | None, declared: str | None
) -> Iterator[RawRecord | Block]:
    if workbooks.is_workbook(file):
        return table.read(workbooks.sheets(file, sheet), reading)
    start = _start(file)
    if kind := next((kind for magic, kind in _OTHERS.items() if start.startswith(magic)), None):
        raise _unsupported(kind)
    if archives.is_archive(start):
        raise _unsupported("an archive within an archive")
    if start[_TAR_AT - 1 :] == b"\0" + _TAR:
        raise _unsupported("a tar archive")

    # A byte order mark is the file's own word, and outranks what was declared for its source.
    marked = json.detect_encoding(start[:4])
    stated = declared if marked == "utf-8" else marked
    text = Text(file, stated or "utf-8")
    with text.opened() as stream:
        head = stream.read(_HEAD_LENGTH)
    if not head.strip() and len(head) < _HEAD_LENGTH:
        raise NoTrades("empty_file", "The file is empty.")
    if _ARRAY.match(head) or (_OBJECT.match(head) and not json_lines.starts(text, reading.source)):
        return json_document.read(text, reading)
    if _OBJECT.match(head):
        return json_lines.read(text, reading)
    if _MARKUP.match(head):
        raise _unsupported("HTML or XML")
    if head.count("\0") > len(head) // 4:
        raise _unsupported("binary")
    # JSON may start with a line that is broken, and a table may have JSON in a cell.
    if _JSON_NAME.search(head) and not table.has_header(delimited.sheet(text, reading.source), reading.source):
        read_json = json_lines.read if _OBJECT_ON_A_LINE.search(head) else json_document.read
        return read_json(text, reading)
    return table.read([delimited.sheet(Text(file, stated or csv_encoding(file)), reading.source)], reading)


def _unsupported(kind: str) -> FileRefused:
    return FileRefused("unsupported_format", f"The file is {kind}. Save it as CSV, a workbook, JSON or JSON Lines.")
