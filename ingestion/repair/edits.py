"""What an operator changes about a rejected record, and the record that results."""

from collections.abc import Container, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import KeptEdit
from ingestion.pipeline import mappings
from ingestion.pipeline.records import RawRecord, Replay, size_problem
from ingestion.pipeline.rejections import Context
from ingestion.values import identity, names
from ingestion.values.codes import BadValue
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect
from ingestion.values.text import is_blank

RECORD_ID = "sourceRecordId"


class Edit(msgspec.Struct, frozen=True):
    patch: dict[str, Any] = {}
    """Values laid over the record's, under any of a field's names. A blank one removes the field."""
    fields: dict[str, Any] | None = None
    """Replaces the record's fields altogether."""
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def __bool__(self) -> bool:
        return self != NO_EDIT

    def after(self, earlier: "Edit", letter: DeadLetter) -> "Edit":
        """Joins two edits. Where they touch the same field, this one wins."""
        if not earlier:
            return self
        if self.fields is None:
            standing = _without(earlier.patch, self.patch, mappings.source_of(letter).field_map)
        else:
            standing = {name: value for name, value in earlier.patch.items() if name == RECORD_ID}
        fields = earlier.fields if self.fields is None else self.fields
        return Edit(
            standing | self.patch, fields, self.decimal or earlier.decimal, self.date_order or earlier.date_order
        )

    def encode(self) -> bytes:
        return jsontext.dumps(asdict(self))

    @classmethod
    def decode(cls, stored: bytes | memoryview) -> "Edit":
        return cls(**jsontext.loads(bytes(stored)))

    def to_json(self) -> dict[str, Any]:
        parts = {"patch": self.patch or None, "fields": self.fields, "decimal": self.decimal}
        return {name: part for name, part in (parts | {"dateOrder": self.date_order}).items() if part is not None}


NO_EDIT = Edit()


class Kept(NamedTuple):
    edit: Edit = NO_EDIT
    is_by_hand: bool = False


def kept(letter_ids: Iterable[int]) -> dict[int, Kept]:
    rows = KeptEdit.objects.filter(letter__id__among=list(letter_ids))
    return {row.pk: Kept(Edit.decode(row.edit), row.is_by_hand) for row in rows}


def keep(edits: dict[int, Kept]) -> None:
    rows = [KeptEdit(letter_id=id, edit=each.edit.encode(), is_by_hand=each.is_by_hand) for id, each in edits.items()]
    KeptEdit.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["letter"], update_fields=["edit", "is_by_hand"]
    )


def forget(letter_ids: Iterable[int]) -> None:
    KeptEdit.objects.filter(letter__id__among=list(letter_ids)).delete()


def record_of(letter: DeadLetter, edit: Edit, *, overrules_conflict: bool = False) -> RawRecord:
    """Returns the letter's record as the pipeline gets it again. It keeps its id, unless the patch names another."""
    source, context = mappings.source_of(letter), Context.of(letter.context)
    record = RawRecord(
        letter.source,
        letter.record_fields if edit.fields is None else edit.fields,
        bytes(letter.raw) if edit.fields is None else jsontext.dumps(edit.fields),
        f"dead letter {letter.pk}, from {letter.origin}",
        letter.record_id or None,
        offset=context.offset,
        dialect=_dialect(mappings.dialect_of(letter, source), source.dialect, edit),
        replay=Replay(letter.last_seen_at, edit.patch, overrules_conflict),
        hold=context.hold,
    )
    if record.fields is None:
        if not edit.patch:
            return replace(record, problems=[Problem(**detail) for detail in letter.details])
        if _sets_each_spoilt_cell(letter, edit.patch, source.field_map):
            record.fields = jsontext.loads(record.raw)
        else:
            record.fields, record.raw = {}, jsontext.dumps(edit.patch)
    if not edit.patch:
        return record
    if problem := size_problem(jsontext.dumps(edit.patch)) or _unread(edit.patch, record.fields, source.field_map):
        return replace(record, fields=None, problems=[problem])
    if RECORD_ID in edit.patch:
        try:
            record.record_id = identity.record_id(edit.patch[RECORD_ID])
        except BadValue as error:
            return replace(record, fields=None, problems=[error.of(RECORD_ID)])
    if blanks := [name for name, value in edit.patch.items() if is_blank(value)]:
        record.fields = _without(record.fields, blanks, source.field_map)
    return record


def _sets_each_spoilt_cell(letter: DeadLetter, patch: dict[str, Any], field_map: names.FieldMap) -> bool:
    """Whether the patch replaces every cell that held an error.

    Such a row has no fields on record, so that nothing reads #REF! as text. Its raw input holds the others.
    """
    patched = field_map.values(patch)
    return all(cause["code"] == "invalid_cell" and cause["field"] in patched for cause in letter.details)


def _dialect(stored: Dialect, configured: Dialect, edit: Edit) -> Dialect:
    """Chooses how to read the record's numbers and times.

    What the source has declared since settles what was open when the record arrived.
    """
    return replace(
        stored,
        decimal=edit.decimal or stored.decimal or configured.decimal,
        date_order=edit.date_order or stored.date_order or configured.date_order,
    )


def _without(fields: dict[str, Any], unwanted: Iterable[str], field_map: names.FieldMap) -> dict[str, Any]:
    """Returns the fields that remain when some are removed, under whichever of their names."""
    targets = {target for target, _ in field_map.plan(tuple(unwanted))}
    removed = {name for target, name in field_map.plan(tuple(fields)) if target in targets}
    return {name: value for name, value in fields.items() if name not in removed}


def _unread(patch: dict[str, Any], sent: Container[str], field_map: names.FieldMap) -> Problem | None:
    """Objects to a patch of which no field is read, or that adds one which is not.

    A misspelled name must not let a record land as if it had been mended.
    """
    unread = [name for name in patch if not (field_map.plan((name,)) or field_map.values({name: patch[name]}))]
    if len(unread) < len(patch):
        unread = [name for name in unread if name not in sent and not is_blank(patch[name])]
    if not unread:
        return None
    fields = ", ".join(name for name in field_map.names if name in names.ALL_FIELDS)
    return Problem(
        "patch", "unknown_field", f"{quote(unread[0])} is not a field that is read. The fields are {fields}."
    )
