"""Which letters an action is about, and how the open letters fall into groups."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import BinaryField, Count, F, Func, Max, Q, QuerySet, TextField, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion import config
from ingestion.pipeline.mappings import Mappings
from ingestion.repair.edits import Edit
from ingestion.values.text import spelling_key

_LETTERS_PER_READ = 2000

MIXED_CURRENCIES = Problem(
    "fxRateToUsd",
    "mixed_currencies",
    "These records are in more than one currency, and cannot share a rate. Narrow them to one currency's value.",
)


class Pick(NamedTuple):
    """A letter as it was when it was chosen."""

    id: int
    kind: str
    source: str
    record_id: str
    channel: str
    code: str


@dataclass(frozen=True)
class Selection:
    """A filter on dead letters. Whatever is left blank narrows nothing."""

    source: str = ""
    kind: str = ""
    field: str = ""
    code: str = ""
    value: str = ""
    """What the record has in `field`. Case and spaces do not count."""
    search: str = ""
    ids: tuple[int, ...] = ()
    after: int = 0
    through: int = 0
    allowed_sources: Collection[str] = ()
    state: str = DeadLetter.State.OPEN.value

    def picks(self, limit: int | None = None) -> list[Pick]:
        """Returns the chosen letters, oldest first."""
        if not self.value:
            return [Pick(*row) for row in self.letters().values_list(*Pick._fields)[:limit]]
        return [pick for pick, _ in islice(self._read(), limit)]

    def count(self) -> int:
        return len(self.picks()) if self.value else self.letters().count()

    def spellings(self, field: str, limit: int | None = None) -> Counter[str]:
        """Counts the values that the oldest letters have in a field, each under its first spelling."""
        first: dict[str, str] = {}
        values = (_text(values.get(field)) for _, values in islice(self._read(), limit))
        return Counter(first.setdefault(spelling_key(value), value) for value in values if value)

    def only_source(self) -> str:
        """Returns the source that all of the letters have, or blank."""
        sources = self.letters().order_by().values_list("source", flat=True).distinct()[:2]
        return self.source.lower() or (sources[0] if len(sources) == 1 else "")

    def mixes_currencies(self, edit: Edit) -> bool:
        """Whether the edit would convert several currencies at one rate."""
        sources = config.current().source(self.source.lower()), *Mappings().fitting(self.source.lower(), {})
        if not any(source.field_map.values(edit.patch).get("fxRateToUsd") for source in sources):
            return False
        return len({_text(values.get("currency")).upper() for _, values in self._read()}) > 1

    def letters(self) -> QuerySet[DeadLetter]:
        """Returns the letters that match everything but `value`, which no column holds."""
        return DeadLetter.objects.filter(self.condition(), state=self.state).order_by("id")

    def condition(self) -> Q:
        conditions = [
            (self.source, Q(source=self.source.lower())),
            (self.kind, Q(kind=self.kind)),
            (self.field or self.code, self._cause()),
            (self.search, containing(self.search)),
            (self.ids, Q(id__among=self.ids)),
            (self.after, Q(id__gt=self.after)),
            (self.through, Q(id__lte=self.through)),
            (self.allowed_sources, Q(source__in=self.allowed_sources)),
        ]
        return Q(*(condition for is_given, condition in conditions if is_given))

    def _cause(self) -> Q:
        code = self.code.lower()
        if not self.field:
            return dead_letters.has_code(code)
        return Q(causes__contains=f"|{self.field}:{code}|" if code else f"|{self.field}:")

    def _read(self) -> Iterator[tuple[Pick, dict[str, Any]]]:
        """Yields each letter with its values, a page at a time.

        Outside a transaction, PostgreSQL would compute all of a cursor's rows first.
        """
        mappings, wanted, last = Mappings(), spelling_key(self.value), 0
        rows = self.letters().values_list(*Pick._fields, "fields_json")
        while page := list(rows.filter(id__gt=last)[:_LETTERS_PER_READ]):
            for *columns, stored in page:
                if wanted and not (stored and _may_hold(stored, wanted)):
                    continue
                pick = Pick(*columns)
                fields = jsontext.loads(bytes(stored)) if stored else {}
                values = mappings.source(pick.source, pick.channel, fields).field_map.values(fields)
                if not wanted or spelling_key(_text(values.get(self.field))) == wanted:
                    yield pick, values
            last = page[-1][0]


def _may_hold(stored: bytes, key: str) -> bool:
    """Spares parsing most of the records that do not. An escape could hide anything."""
    text = str(stored, "utf-8")
    return "\\" in text or key in spelling_key(text)


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def containing(text: str) -> Q:
    named = Q(source=text.lower()) | Q(code=text.lower()) | Q(record_id__icontains=text) | Q(origin__icontains=text)
    return named | Q(details__iregex=re.escape(text)) | holding(text)


def holding(text: str) -> Q:
    """Selects the letters whose raw input has this text, plain or escaped as in JSON.

    Its ASCII letters may be in any case. The others must be as typed, all small, all capitals, or as in a title.
    """
    cases = {text, text.lower(), text.upper(), text.title()}
    spellings = {form.encode().lower() for each in cases for form in (each, json.dumps(each)[1:-1])}
    found = (StrIndex(_Small(F("raw")), _Small(Value(each, BinaryField()))) for each in sorted(spellings))
    return Q(*(GreaterThan(position, 0) for position in found), _connector=Q.OR)


class _Small(Func):
    """Bytes as text, with their ASCII letters in lower case."""

    function = "LOWER"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="LOWER(ENCODE(%(expressions)s, 'escape') COLLATE \"C\")")


class Group(NamedTuple):
    source: str
    kind: str
    field: str
    code: str
    letters: int
    last_seen_at: datetime


def groups(selection: Selection) -> list[Group]:
    """Groups the letters by source, field and cause, the largest first. A letter with two causes is in two groups."""
    sizes: Counter[tuple[str, str, str, str]] = Counter()
    latest: dict[tuple[str, str, str, str], datetime] = {}
    rows = selection.letters().order_by().values_list("source", "kind", "causes")
    for source, kind, causes, size, seen_at in rows.annotate(Count("id"), Max("last_seen_at")):
        for cause in filter(None, causes.split("|")):
            field, _, code = cause.rpartition(":")
            key = source, kind, field, code
            sizes[key] += size
            latest[key] = max(seen_at, latest.get(key, seen_at))
    found = [Group(*key, size, latest[key]) for key, size in sizes.items()]
    return sorted(found, key=lambda group: (-group.letters, group))
