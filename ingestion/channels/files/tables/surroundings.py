"""What a table's titles, notes and sheet name say about its trades."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

from ingestion.channels.files.tables import signs
from ingestion.channels.files.tables.sheet import Row, Sheet
from ingestion.values.unused.contradictions import Default, contradiction
from ingestion.values.unused.remarks import HEADINGS, remarks

_PLACES = {"above the header": "title", "note": "note", "total": "total"}
_LOOKS_UP = re.compile(r"\b(?:above|all)\b", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:(?:all )?(?:prices|quantities|volumes)(?: are)?(?: \w+(?:ed|en))? in|(?:currency|units?|uom):?)"
    r" \S+(?: per \w+)?\.?",
    re.IGNORECASE,
)
_ROWS_OF_A_COVER = 100


def statements(cover: Sheet) -> list[str]:
    """Gives what a sheet without trades says of all, as in `Currency: EUR`. A list of rates says nothing."""
    with closing(cover.rows()) as rows:
        filled = ([cell.strip() for cell in row if cell.strip()] for row in islice(rows, _ROWS_OF_A_COVER))
        said = [text for cells in filled if _STATEMENT.fullmatch(text := " ".join(cells))]
    subjects = [text.rpartition(" ")[0] for text in said]
    # Two bank accounts each have their currency.
    return [text for text, subject in zip(said, subjects, strict=True) if subjects.count(subject) == 1]


class Surroundings:
    """A note holds for the rows below it. A title, and a note that has no trade below it, hold for all."""

    def __init__(self, sheet: Sheet, titles: Sequence[str]) -> None:
        self._said: dict[str, tuple[str, int]] = {}
        """By remark, where it was first made, and the row from which it holds."""
        self._hear("sheet name", "Cancelled" if signs.says_cancelled(sheet.name) else sheet.name.replace("_", " "), 0)
        apart = [at for at, title in enumerate(titles) if title.endswith(":") or (not title and any(titles[:at]))]
        self._beside = {at: titles[at] for at in range(apart[0], len(titles)) if titles[at]} if apart else {}
        """What stands apart in the header's row, until a cell below shows it to be a column's title."""

    def met(self, rows: Sequence[Row]) -> None:
        self._beside = {
            at: text for at, text in self._beside.items() if not any(row[at].strip() for row in rows if at < len(row))
        }

    def stated_elsewhere(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._hear("note", text, 0)

    def passed(self, reason: str, number: int, row: Row) -> None:
        if place := _PLACES.get(reason):
            text = " ".join(cell for cell in row if cell)
            self._hear(place, text, number if place == "note" and not _LOOKS_UP.search(text) else 0)

    def fields(self, last_trade: int) -> list[tuple[int, str, str]]:
        """The row from which each remark holds, its name as a field, and the remark."""
        if _STATEMENT.fullmatch(beside := " ".join(self._beside.values())):
            self._hear("title", beside, 0)
        fields: list[tuple[int, str, str]] = []
        for remark, (place, first) in self._said.items():
            if first > last_trade and remark in HEADINGS:  # it heads an empty list
                continue
            uses = sum(name.startswith(f"({place}") for _, name, _ in fields)
            name = f"({place}, {uses + 1})" if uses else f"({place})"
            fields.append((first if first < last_trade else 0, name, remark))
        return fields

    def _hear(self, place: str, text: str, first: int) -> None:
        for remark in remarks(place, text).values():
            # A sum of what is cancelled says nothing of the rows above it.
            if place == "total" and Default.LIVE in contradiction("", remark):
                continue
            if remark not in self._said or first < self._said[remark][1]:
                self._said[remark] = place, first
