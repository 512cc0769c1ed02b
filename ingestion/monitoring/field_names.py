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
    """Names that come and go. That is no news once they are known."""
    missing: dict[str, list[str]] = {}
    """By usual name, the latest records in a row that lack it."""
    new: dict[str, list[str]] = {}
    """By unknown name, the records that have had it."""
    sporadic: set[str] = set()
    """The new names that a later record lacked."""
    first_records: list[str] = []

    def observe(self, stretches: Iterable[Stretch]) -> tuple[set[str], set[str]]:
        """Takes in one batch. Returns the names that have appeared, and those that have disappeared."""
        if len(self.first_records) < ENOUGH_RECORDS:
            self._learn(stretches)
            return set(), set()

        for names, ids in stretches:
            self._make_optional({name for name, records in self.missing.items() if name in names and len(records) > 1})
            self.missing = {name: _joined(self.missing.get(name, []), ids) for name in self.usual - names}
            self._note_new(names, ids)

        appeared, disappeared = _take_proven(self.new), _take_proven(self.missing)
        self.usual = (self.usual | appeared) - disappeared
        self._make_optional(appeared & self.sporadic)
        self.sporadic -= appeared
        return appeared, disappeared

    def _note_new(self, names: set[str], ids: Sequence[str]) -> None:
        self.sporadic |= self.new.keys() - names
        if len(self.sporadic) + len(self.optional) > _MOST_OPTIONAL_NAMES:
            # A source that makes names up must not fill the state, or the log.
            self.new = {name: records for name, records in self.new.items() if name not in self.sporadic}
            self.sporadic = set()
        self.new |= {name: _joined(self.new.get(name, []), ids) for name in names - self.usual - self.optional}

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


def _take_proven(records_by_name: dict[str, list[str]]) -> set[str]:
    proven = {name for name, records in records_by_name.items() if len(records) == ENOUGH_RECORDS}
    for name in proven:
        del records_by_name[name]
    return proven
