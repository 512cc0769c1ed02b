"""What a table's titles, notes and sheet name say about its trades."""

import re

from ingestion.channels.files.tables import signs
from ingestion.channels.files.tables.sheet import Row, Sheet
from ingestion.values.unused.contradictions import Default, contradiction
from ingestion.values.unused.remarks import remarks

_PLACES = {"above the header": "title", "note": "note", "total": "total"}
_LOOKS_UP = re.compile(r"\b(?:above|all)\b", re.IGNORECASE)


class Surroundings:
    """A note holds for the rows below it. A title, and a note that has no trade below it, hold for all."""

    def __init__(self, sheet: Sheet) -> None:
        self._said: dict[str, tuple[str, int]] = {}
        """By remark, where it was first made, and the row from which it holds."""
        self._hear("sheet name", "Cancelled" if signs.says_cancelled(sheet.name) else sheet.name.replace("_", " "), 0)

    def passed(self, reason: str, number: int, row: Row) -> None:
        if place := _PLACES.get(reason):
            text = " ".join(cell for cell in row if cell)
            self._hear(place, text, number if place == "note" and not _LOOKS_UP.search(text) else 0)

    def fields(self, last_trade: int) -> list[tuple[int, str, str]]:
        """The row from which each remark holds, its name as a field, and the remark."""
        fields: list[tuple[int, str, str]] = []
        for remark, (place, first) in self._said.items():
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
