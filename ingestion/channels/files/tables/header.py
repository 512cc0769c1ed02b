"""Which names make a usable header, and what to say when a file has none."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from bunkerflow.contract.fields import Document
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.reading import FileRefused
from ingestion.config.source import Source
from ingestion.values import names
from ingestion.values.text import is_blank, name_key

_MOST_COLUMNS = 1000
_MOST_NAMES_SHOWN = 40
_STAND_INS = {"counterparty": {names.CUSTOMER}, "quantityMt": {"quantityMinMt", "quantityMaxMt"}}
_OF_FUEL = ("vesselImo", "quantityMt", "priceUsdPerMt")


class Header:
    """A row, taken as the names of a table's columns."""

    def __init__(self, cells: Sequence[str], source: Source) -> None:
        self._source = source
        self.titles = ["" if is_blank(cell) else str(cell).strip() for cell in cells[:_MOST_COLUMNS]]
        self.names = _distinct(self.titles, source.placed_columns)
        places = {name: index for index, name in enumerate(self.names) if name}
        self.columns: dict[str, list[int]] = {}
        """By target of the source's field map, the columns that can feed it, best first."""
        for target, path in source.field_map.paths.items():
            if found := path.findall(places):
                self.columns[target] = [index for index in found if isinstance(index, int)]
        for target, name in source.field_map.plan(tuple(places)):
            self.columns.setdefault(target, []).append(places[name])
        self.missing = missing(self.columns, source)
        self.date_target = "deliveryDate" if "tradedAtUtc" not in self.columns and source.document else "tradedAtUtc"
        """The field that dates a row."""

    @property
    def id_targets(self) -> list[str]:
        return self._source.field_map.id_targets or ["sourceRecordId", "tradeReference"]

    @property
    def can_cancel(self) -> bool:
        """A cancellation needs only an id and a status."""
        parts = [target in self.columns for target in self.id_targets]
        has_id = all(parts) if self._source.id else any(parts)
        return has_id and ("status" in self.columns or "status" in self._source.defaults)

    def require_distinct(self, place: str) -> None:
        """Of two columns with one name, neither outranks the other. A source may select one by its label."""
        uses = Counter(self.titles)
        for target, indexes in self.columns.items():
            if title := next((self.names[index] for index in indexes if uses[self.names[index]] > 1), None):
                message = f"The header in {place} has two columns named {quote(title)}. Rename the one not to read."
                raise FileRefused("repeated_name", message, [Problem(target, "repeated_name", message)])

    def refusal(self, place: str) -> FileRefused:
        return _refusal(f"The header in {place}", self.missing, self.names, self._source)


def labels(titles: Sequence[str]) -> list[str]:
    """Gives the names by which a source can select the columns. One that a title does not tell apart has its place."""
    uses = Counter(map(name_key, filter(None, titles)))
    return [
        _placed(title, index) if title and (uses[name_key(title)] > 1 or not name_key(title)) else title
        for index, title in enumerate(titles)
    ]


def fed_fields(fields: Mapping[str, Any], source: Source) -> set[str]:
    return set(source.field_map.values(fields))


def is_wrapper(fields: Mapping[str, Any], source: Source) -> bool:
    """Whether a JSON object holds a list of records, and is not one itself."""
    identifies = {*source.field_map.id_targets, "sourceRecordId", "tradeReference"}
    return not fed_fields(fields, source) & identifies and _holds_list(fields)


def require_known_fields(sample: Iterable[Mapping[str, Any] | None], source: Source) -> None:
    """JSON has no header, but a file whose first records have not one known field is as surely the wrong file."""
    objects = [fields for fields in sample if fields]
    if objects and not any(source.field_map.plan(tuple(each)) or fed_fields(each, source) for each in objects):
        found = dict.fromkeys(name for fields in objects for name in fields)
        raise _refusal("The file has no trade's fields. It", missing({}, source), list(found), source)


def _holds_list(fields: Mapping[str, Any]) -> bool:
    return any(isinstance(value, list) or (isinstance(value, dict) and _holds_list(value)) for value in fields.values())


def missing(columns: Mapping[str, object], source: Source) -> list[str]:
    """Names the needed fields that nothing feeds.

    A document's side is asked of each row instead, so that a file from before `document` can come again.
    """
    fed = {*columns, *source.defaults}
    needed = [*names.needed(source.document), *source.field_map.id_targets]
    if source.document:
        fed |= {"side", *(target for target, others in _STAND_INS.items() if fed >= others)}
        if source.document is Document.DELIVERY and "deliveryDate" in fed:
            fed.add("tradedAtUtc")
        if "amountUsd" in columns and columns.keys().isdisjoint(_OF_FUEL):  # a list of fees
            needed = [target for target in needed if target not in (*_OF_FUEL, "port", "product")]
    return [target for target in needed if target not in fed]


def _refusal(opening: str, lacking: list[str], found: Sequence[str], source: Source) -> FileRefused:
    shown = [quote(name) for name in found if name]
    if len(shown) > _MOST_NAMES_SHOWN:
        shown[_MOST_NAMES_SHOWN:] = [f"and {len(shown) - _MOST_NAMES_SHOWN:,} more"]
    message = (
        f"{opening} lacks {', '.join(lacking)}. It has {', '.join(shown) or 'no names'}. "
        "Upload it in the console to choose which column is which, or name them in the source's fields or defaults."
    )
    details = [Problem(target, "required", _looked_for(target, source)) for target in lacking]
    return FileRefused("missing_columns", message, details)


def _looked_for(target: str, source: Source) -> str:
    places = source.field_map.names.get(target) or [str(source.field_map.paths.get(target, target))]
    return f"No column feeds {target}. It is looked for as {', '.join(places)}."


def _distinct(titles: Sequence[str], selected: Collection[str]) -> list[str]:
    """Of columns with one title the first keeps it, unless the source selects any of them by its label."""
    by_place = {
        name_key(title)
        for index, title in enumerate(titles if selected else ())
        if name_key(_placed(title, index)) in selected
    }
    uses: Counter[str] = Counter()
    distinct = []
    for index, title in enumerate(titles):
        uses[title] += 1
        is_placed = uses[title] > 1 or (by_place and name_key(title) in by_place)
        distinct.append(_placed(title, index) if title and is_placed else title)
    return distinct


def _placed(title: str, index: int) -> str:
    return f"{title} (column {index + 1})"
