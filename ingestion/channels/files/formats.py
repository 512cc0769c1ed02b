"""Tells a file's format from its first bytes. An upload has no name, and names often lie."""

import json
import re
from collections.abc import Iterator
from typing import IO

from ingestion.channels.files import delimited, encoding, json_document, json_lines, table, workbook
from ingestion.channels.files.reading import FileRefused, Reading
from ingestion.channels.files.text import Text
from ingestion.pipeline.records import RawRecord

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHERS = {b"%PDF": "a PDF", b"\x1f\x8b": "compressed with gzip", b"PAR1": "Parquet", b"\x89PNG": "an image"}
_HEAD_LENGTH = 64 * 1024

_ARRAY = re.compile(r"\s*\[\s*(?:[{\]]|$)")
_OBJECT = re.compile(r'\s*\{\s*["}]')
_OBJECT_ON_A_LINE = re.compile(r'[\r\n]\{[ \t]*"')
_JSON_NAME = re.compile(r'\{\s*"[^"\n]{1,200}"\s*:')
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)


def read(file: IO[bytes], reading: Reading, sheet: str | None, declared: str | None) -> Iterator[RawRecord]:
    file.seek(0)
    start = file.read(4)
    if start.startswith(_WORKBOOKS):
        return table.read(workbook.sheets(file, sheet, reading), reading)
    if kind := next((kind for magic, kind in _OTHERS.items() if start.startswith(magic)), None):
        raise _unsupported(kind)

    # A byte order mark is the file's own word, and outranks what was declared for its source.
    marked = json.detect_encoding(start)
    stated = declared if marked == "utf-8" else marked
    text = Text(file, stated or "utf-8")
    with text.opened() as stream:
        head = stream.read(_HEAD_LENGTH)
    if not head.strip() and len(head) < _HEAD_LENGTH:
        raise FileRefused("empty_file", "The file is empty.")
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
    if not stated:
        text = Text(file, encoding.of(file, reading.notes))
    return table.read([delimited.sheet(text, reading.source)], reading)


def _unsupported(kind: str) -> FileRefused:
    return FileRefused("unsupported_format", f"The file is {kind}. Save it as CSV, a workbook, JSON or JSON Lines.")
