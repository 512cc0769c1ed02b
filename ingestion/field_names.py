"""Tells a change in a source's field names from an optional field or an odd record."""

from collections.abc import Iterable, Sequence

import msgspec

ENOUGH_RECORDS = 3
_MOST_OPTIONAL_NAMES = 1000

Stretch = tuple[set[str], Sequence[str]]
"""The names that some records in a row all have, and the ids of those records."""


class FieldNames(msgspec.Struct):
    """What a source sends. Records count by id, so one that is sent again and again is still one record."""

    usual: set[str] = set()
    optional: set[str] = set()
    """Names that come and go. They are never reported."""
    departures: dict[str, list[str]] = {}
    """By name, the latest records in a row that lack it although it is usual, or have it although it is new."""
    first_records: list[str] = []

    def observe(self, stretches: Iterable[Stretch]) -> tuple[set[str], set[str]]:
        """Takes in one batch. Returns the names that have appeared, and those that have disappeared."""
        if len(self.first_records) < ENOUGH_RECORDS:
            self._learn(stretches)
            return set(), set()

        appeared: set[str] = set()
        for names, ids in stretches:
            departing = (names ^ self.usual) - self.optional
            ended = {name: len(records) for name, records in self.departures.items() if name not in departing}
            appeared |= {name for name, count in ended.items() if count == ENOUGH_RECORDS} - self.usual
            self._make_optional({name for name, count in ended.items() if count > 1})
            self.departures = {name: _joined(self.departures.get(name, []), ids) for name in departing}

        lasting = {name for name, records in self.departures.items() if len(records) == ENOUGH_RECORDS}
        self.departures = {name: records for name, records in self.departures.items() if name not in lasting}
        self.usual ^= lasting
        return appeared | (lasting & self.usual), lasting - self.usual

    def _learn(self, stretches: Iterable[Stretch]) -> None:
        for names, ids in stretches:
            if self.first_records:
                self._make_optional(names ^ self.usual)
            else:
                self.usual = set(names)
            self.first_records = _joined(self.first_records, ids)

    def _make_optional(self, names: set[str]) -> None:
        self.usual -= names
        if len(self.optional) < _MOST_OPTIONAL_NAMES:
            self.optional |= names


def _joined(known: list[str], more: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*known, *more]))[:ENOUGH_RECORDS]
