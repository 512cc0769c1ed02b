"""CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from bunkerflow.contract.problems import Problem
from ingestion.channels.files.formats.text import Text
from ingestion.channels.files.tables.header import Header
from ingestion.channels.files.tables.sheet import BrokenRow, Row, Sheet, UnendedRow
from ingestion.config.source import Source
from ingestion.pipeline.records import MAX_RECORD_BYTES

_SEPARATORS = ",;\t|"
_SAMPLED_LINES = 100
_MOST_LINES_IN_A_ROW = 200
_SEPARATORS_IN_A_TRADE = 4
_IMO = re.compile(r"\b\d{7}\b")
# How exports stop Excel from dropping an id's leading zeros.
_TEXT_FORMULA = re.compile(r'^="([^"]*)"$')

_OPEN_QUOTE = Problem("", "invalid_row", "The row opens a quotation mark that it does not close.")
_INNER_QUOTE = Problem("", "invalid_row", 'A quoted cell holds a lone " or a \\". In CSV, such a mark is written "".')
_TOO_LONG = Problem("", "record_too_large", "The row is longer than a record's limit of 256 KiB.")

csv.field_size_limit(2 * MAX_RECORD_BYTES)
_strict_reader = partial(csv.reader, skipinitialspace=True, strict=True)


def sheet(text: Text, source: Source) -> Sheet:
    with closing(text.lines()) as lines:
        sample = list(islice(filter(str.strip, lines), _SAMPLED_LINES))
    separator = max(_SEPARATORS, key=partial(_fit, sample, source))
    return Sheet(partial(_rows, text, separator))


def _fit(sample: list[str], source: Source, separator: str) -> tuple[int, int]:
    """The separator is the one under which some line names the most fields. Counting would fall for `850,5`."""
    best = (0, 0)
    for line in sample:
        if separator in line:
            header = Header(_loosely(line, separator), source)
            best = max(best, (len(header.columns), len(header.names)))
            if not header.missing:
                break
    return best


def _rows(text: Text, separator: str) -> Generator[Row, None, None]:
    """A stray quotation mark spoils its own line. A plain CSV reader would swallow the following trades."""
    with closing(text.lines()) as lines:
        again: deque[str] = deque()
        alone = _one_line_reader(separator)
        while line := again.popleft() if again else next(lines, ""):
            if len(line) > MAX_RECORD_BYTES + 1:
                yield BrokenRow(line, _TOO_LONG)
            elif '"' not in line:
                yield line[:-1].split(separator) if line[-1] == "\n" else UnendedRow(line.split(separator))
            else:
                taken: list[str] = []
                cells = alone(line) or _quoted(_continued(line, again, lines, taken), separator)
                if cells is None or (taken and any(_hides_trade(cell, separator) for cell in cells)):
                    again.extendleft(reversed(taken))
                    cells = _forgiven(line, separator)
                elif '="' in line:
                    cells = [_TEXT_FORMULA.sub(r"\1", cell) for cell in cells]
                is_ended = (taken[-1] if taken and not again else line).endswith("\n")
                yield cells if is_ended or isinstance(cells, BrokenRow) else UnendedRow(cells)


def _forgiven(line: str, separator: str) -> Row:
    """A line that breaks the rules of quoting, but has one reading, as with a space after a closing mark."""
    cells = [_TEXT_FORMULA.sub(r"\1", cell) for cell in _loosely(line, separator)]
    is_closed = line.count('"') % 2 == 0
    if '\\"' in line or (is_closed and any('"' in cell for cell in cells)):
        return BrokenRow(line.rstrip("\n"), _INNER_QUOTE)
    return cells if is_closed else BrokenRow(line.rstrip("\n"), _OPEN_QUOTE)


def _continued(first: str, again: deque[str], lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    """The first line and as many more as its row asks for, which are noted in `taken`."""
    yield first
    length = len(first)
    while len(taken) < _MOST_LINES_IN_A_ROW and length <= MAX_RECORD_BYTES:
        if not (line := again.popleft() if again else next(lines, "")):
            return
        taken.append(line)
        length += len(line)
        yield line


def _quoted(lines: Iterator[str], separator: str) -> Row | None:
    try:
        return next(_strict_reader(lines, delimiter=separator))
    except csv.Error:
        return None


def _one_line_reader(separator: str) -> Callable[[str], Row | None]:
    """Gives `_quoted` for a row of one line. Making a CSV reader costs more than reading a row, so it keeps one."""
    waiting: list[str] = []
    reader = _strict_reader(iter(waiting.pop, None), delimiter=separator)

    def read(line: str) -> Row | None:
        waiting.append(line)
        try:
            return next(reader)
        except (csv.Error, IndexError):  # the second, if it asks for another line
            return None

    return read


def _loosely(line: str, separator: str) -> Row:
    return next(csv.reader([line.removesuffix("\n")], delimiter=separator, skipinitialspace=True))


def _hides_trade(cell: str, separator: str) -> bool:
    """Two stray marks, such as ditto marks in a column of notes, make one valid cell of the rows between them."""
    return any(line.count(separator) >= _SEPARATORS_IN_A_TRADE and _IMO.search(line) for line in cell.split("\n")[1:])
