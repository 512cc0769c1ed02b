"""JSON: an array of records, an object that wraps such arrays, or records one after another. Read as a stream."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.jsontext import MAX_NESTING
from bunkerflow.contract.problems import quote
from ingestion.channels.files.formats.json_scanner import FileScanner
from ingestion.channels.files.formats.text import Text
from ingestion.channels.files.reading import Reading, portions, with_remarks
from ingestion.channels.files.tables import columns, header, signs
from ingestion.config.source import Source
from ingestion.pipeline.batches import Records
from ingestion.pipeline.parsing import parse_record, parse_records
from ingestion.pipeline.records import Block, Places, RawRecord
from ingestion.values.names import leaves
from ingestion.values.unused.remarks import remarks, wrapper_remarks

_SAMPLED_RECORDS = 100
_FIELDS_OF_A_TRADE = 5

Remarks = list[tuple[range, dict[str, Any]]]
"""What a wrapper says, and the numbers of the records that it wraps."""


def read(text: Text, reading: Reading) -> Iterator[RawRecord | Block]:
    """The whole file is checked first: past a syntax error nothing can be trusted, and a wrapper may speak last."""
    walk = _Walk(reading.source)
    items = walk.items(text)
    sample = [_fields(raw) for raw in islice(items, _SAMPLED_RECORDS)]
    reading.expected_records = len(sample) + sum(1 for _ in items)
    columns.meet_objects(reading, sample)
    reading.notes += [f"The list {quote(name)} was left out: it has no trades." for name in walk.left_out]
    pieces = _pieces(text, reading)
    return _remarked(pieces, walk.remarks) if walk.remarks else pieces


def _pieces(text: Text, reading: Reading) -> Iterator[RawRecord | Block]:
    source, dialect, last = reading.source_name, reading.own_dialect({}), 0
    # A record takes memory besides its bytes, and an item may have but one.
    for raws in portions(_Walk(reading.source).items(text), lambda raw: len(raw) + 100):
        numbers = range(last + 1, (last := last + len(raws)) + 1)
        yield from parse_records(
            source, raws, Places.in_file(reading.stream, numbers, ("item ", reading.origin(""))), dialect
        )


def _remarked(pieces: Iterator[RawRecord | Block], said: Remarks) -> Iterator[RawRecord]:
    coming = sorted(said, key=lambda remark: -remark[0].start)
    holding: Remarks = []
    for number, record in enumerate((record for piece in pieces for record in Records([piece])), 1):
        while coming and coming[-1][0].start <= number:
            holding.append(coming.pop())
        holding = [remark for remark in holding if number in remark[0]]
        yield with_remarks(record, {name: value for _, fields in holding for name, value in fields.items()})


class _Walk:
    """One pass over the document. Its attributes are complete when its items are."""

    def __init__(self, source: Source) -> None:
        self.remarks: Remarks = []
        self.left_out: dict[str, None] = {}
        self._source, self._count = source, 0

    def items(self, text: Text) -> Iterator[bytes]:
        with text.opened() as stream:
            for item in self._values(FileScanner(stream)):
                self._count += 1
                yield item

    def _values(self, scanner: FileScanner) -> Iterator[bytes]:
        while start := scanner.peek():
            if start == "[":
                yield from scanner.items()
            elif start != "{":
                raise scanner.error("Expecting an object or an array")
            elif (raw := scanner.short_value()) and not header.is_wrapper(_fields(raw), self._source):
                yield scanner.value()
            elif not (yield from self._wrapped(scanner, {}, 1)):
                raise scanner.error("The object that ends here is neither a trade nor holds a list of trades")

    def _wrapped(self, scanner: FileScanner, members: dict[str, Any], depth: int) -> Generator[bytes, None, bool]:
        """The records in an object, such as OData's `value`. Returns whether it had any, and fills in `members`."""
        found, first = False, self._count + 1
        for written in scanner.names():
            name, start = written.encode(errors="replace").decode(), self._count + 1
            if scanner.peek() == "[":
                found |= yield from self._listed(scanner, name, members)
            elif scanner.peek() != "{" or depth >= MAX_NESTING:
                with suppress(jsontext.JsonError):
                    members[name] = jsontext.parse(scanner.value()).value
            elif self._is_trade(_fields(scanner.short_value() or b"")):
                found = True
                yield scanner.value()
            else:
                inner: dict[str, Any] = {}
                found |= yield from self._wrapped(scanner, inner, depth + 1)
                if self._count < start:
                    members[name] = inner
            self._note(start, {"(list)": "Cancelled"} if signs.says_cancelled(name) else remarks("list", name))
        self._note(first, wrapper_remarks(members))
        return found

    def _listed(self, scanner: FileScanner, name: str, members: dict[str, Any]) -> Generator[bytes, None, bool]:
        """A list is taken whole if one of its items could be a trade or cancel one. Otherwise it is links or so."""
        items = scanner.items()
        first = list(islice(items, _SAMPLED_RECORDS))
        if signs.says_cancelled(name) or any(map(self._could_be_trade, first)):
            yield from first
            yield from items
            return True
        if any(map(self._could_be_trade, items)):
            raise scanner.error(f"The list {quote(name)} has a trade here, after many items that are none")
        if first and len(self.left_out) < _SAMPLED_RECORDS:
            self.left_out[name] = None
        members[name] = " ".join(item.decode(errors="replace") for item in first if item[:1] == b'"' and b" " in item)
        return not first

    def _note(self, first: int, said: dict[str, Any]) -> None:
        if said and first <= self._count:
            self.remarks.append((range(first, self._count + 1), said))

    def _is_trade(self, fields: dict[str, Any]) -> bool:
        fed = header.fed_fields(fields, self._source)
        return len(fed) >= _FIELDS_OF_A_TRADE and not header.is_wrapper(fields, self._source)

    def _could_be_trade(self, raw: bytes) -> bool:
        if len(header.fed_fields(fields := _fields(raw), self._source)) > 1:
            return True
        values = [str(value) for _, value in leaves(fields)] or raw.decode(errors="replace").split(",")
        return signs.could_be_trade(values)


def _fields(raw: bytes) -> dict[str, Any]:
    return parse_record("", raw, "").fields or {}
