"""Ties a lake to the one state of the one database that accounts for all of it.

Before each round, the writer commits a new random token to the database and then puts it in the lake. While the two
agree, the lake holds nothing that the database lacks. An empty, other or restored database cannot know the token,
and must account for every row of the lake before it may write.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from hashlib import sha256
from uuid import uuid4

import pyarrow as pa
from django.db import transaction
from django.db.models import Count
from django.db.models.functions import TruncDate

from bunkerflow.runtime.leases import HeldLease
from landing.lake import accounting, layout
from landing.lake.accounting import Unaccounted
from landing.lake.storage import Storage
from landing.models import LakeDate, LakeTie, LandedEvent

# Most readers skip such a name. For one that takes in every file, it is Parquet with no rows, in the folder of a date.
MARKER = ".bunkerflow-tie"


def holds(files: Storage) -> bool:
    token, tie = _token_in(files, LakeTie.get().marker), LakeTie.get()  # in this order, since a writer may be at work
    return bool(token) and token in (tie.token, tie.previous_token)


def cut(files: Storage) -> None:
    """Unties the lake from every database. Call it only after a `survey`."""
    for folder in layout.folders(files):
        if files.read(name := f"{folder}/{MARKER}") is not None:
            files.delete(name)
    LakeTie.objects.update(marker="")


def renew(files: Storage, lease: HeldLease, dates: Iterable[date] = ()) -> None:
    """Call it once the round's events are chosen, so that a backup which has the token has those events too.

    `dates` are those about to be written. A lake with no date at all needs no tie.
    """
    if not (marker := LakeTie.get().marker):
        if not (first := min(filter(None, [*dates, *layout.folders(files).values()]), default=None)):
            return
        marker = f"{layout.folder(first)}/{MARKER}"
    content = layout.encode(layout.SCHEMA.with_metadata({"token": uuid4().hex}).empty_table())
    tie = {"marker": marker, "token": sha256(content).hexdigest(), "previous_token": _token_in(files, marker)}
    with transaction.atomic():
        lease.confirm()
        LakeTie.objects.update_or_create(defaults=tie)
    files.replace(marker, content)


def settle() -> None:
    """Call it with a round's bookkeeping. A lake that still has the token before it is then known to be behind."""
    LakeTie.objects.update(previous_token="", disputed_file="")


def dispute(error: Unaccounted) -> None:
    LakeTie.objects.update_or_create(defaults={"disputed_file": error.file})


def survey(files: Storage) -> set[date]:
    """Raises `Unaccounted`, or returns the dates that are not as this database remembers writing them."""
    rows: Counter[date] = Counter()
    damaged = set()
    last_parts: dict[date, tuple[str, int]] = {}
    for name, table in _tables(files):
        if table is None or not layout.is_readable(table):
            raise Unaccounted(name, "cannot be read, and nothing shows that this database wrote it")
        is_copy = accounting.is_copy(name, table)
        if day := layout.date_of(name):
            if not is_copy:
                damaged.add(day)
            rows[day] += table.num_rows
            last_parts[day] = max(last_parts.get(day, ("", 0)), (name, table.num_rows))
    recorded = {each.date: (layout.part_name(each.date, each.part), each.rows) for each in LakeDate.objects.all()}
    written = LandedEvent.objects.filter(LandedEvent.is_written())
    expected = dict(written.values_list(TruncDate("occurred_at_utc")).annotate(events=Count("*")))
    return damaged | {
        day
        for day in filter(None, {*rows, *expected})
        if rows[day] != expected.get(day) or last_parts.get(day) != recorded.get(day)
    }


def _tables(files: Storage) -> Iterator[tuple[str, pa.Table | None]]:
    """The file that stopped the last survey comes first, which makes a retry cheap."""
    disputed = LakeTie.get().disputed_file
    for name in sorted(layout.all_files(files), key=lambda name: name != disputed):
        if (content := files.read(name)) is not None:
            yield name, layout.decode(content)


def _token_in(files: Storage, marker: str) -> str:
    content = files.read(marker) if marker else None
    return sha256(content).hexdigest() if content else ""
