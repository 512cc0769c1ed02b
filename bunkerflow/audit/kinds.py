"""The kinds of record that the log has a leaf for. An app adds its own to `registered`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.db.models import Expression, Model, QuerySet, TextField, UUIDField
from django.db.models.functions import Cast

from bunkerflow.audit.tlog import proofs
from bunkerflow.database.damage import SYMPTOMS
from bunkerflow.runtime.hooks import Hook

Leaves = dict[str, bytes | None]
"""By name, each record's leaf. None if the record cannot be read."""


@dataclass(frozen=True)
class Kind:
    name: str
    model: type[Model]
    leaves: Callable[[QuerySet[Any]], list[bytes]]
    """Gives the records' leaves, in a form that never changes: JSON that begins with `kind` and the primary key."""
    backlog: type[Model]
    """The table whose `sealed_at` says what is waiting: the records' own, or one of groups of them."""
    waiting_since: str
    size: str | Expression
    """How much work a row of the backlog is."""
    size_per_transaction: int
    backlog_id: str = "id"
    """The record's column that names its row in the backlog."""
    read_at_a_time: int = 5_000
    unaccounted: Callable[[QuerySet[Any]], set[str]] = lambda records: set()
    """Gives the ids of those records that nothing else in the database accounts for."""
    is_on_its_way: Callable[[str], bool] = lambda id: False
    """Says whether a record with this id has been accepted, and is yet to be stored."""

    def leaf_name(self, id: object) -> str:
        return f"{self.name} {id}"

    def records(self, **conditions: Any) -> QuerySet[Any]:
        return self.model._default_manager.filter(**conditions).order_by()

    def waiting(self) -> QuerySet[Any]:
        return self.backlog._default_manager.filter(sealed_at=None)

    def ids(self, records: QuerySet[Any]) -> Iterator[str]:
        """Yields the ids as text, so that a damaged one is no obstacle."""
        return records.values_list(Cast("pk", TextField()), flat=True).iterator(self.read_at_a_time)

    def read(self, records: QuerySet[Any], ids: Sequence[str] = ()) -> Leaves:
        """Returns the records' leaves. A damaged record is singled out by halving."""
        try:
            return {proofs.name_of(leaf): leaf for leaf in self.leaves(records)}
        except SYMPTOMS as error:
            if isinstance(error, OperationalError) and "decode" not in str(error):  # an outage is not damage
                raise
        ids = ids or list(self.ids(records))
        if len(ids) <= 1:
            return {self.name_as_stored(id): None for id in ids}
        first, second = ids[: len(ids) // 2], ids[len(ids) // 2 :]
        return self.read(self.records(pk__among=first), first) | self.read(self.records(pk__among=second), second)

    def name_as_stored(self, id: str) -> str:
        try:
            return self.leaf_name(UUID(id) if isinstance(self.model._meta.pk, UUIDField) else id)
        except ValueError:
            return self.leaf_name(id)


registered: Hook[Kind] = Hook()

vouched_for: Hook[Callable[[], Iterator[tuple[str, str]]]] = Hook()
"""Checks of what is stored beside an act that has its hash. Each yields the name of what differs, and a sentence."""
