"""Checks, saves and forgets mappings. Every import reads them afresh, so each change is in force at once."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from msgspec.structs import replace

from bunkerflow.audit import trail
from bunkerflow.contract.problems import quote
from bunkerflow.database import sql
from ingestion import config
from ingestion.channels.files.reading import FileRefused, Reading
from ingestion.channels.files.tables import columns
from ingestion.config import mapping
from ingestion.config.source import Source
from ingestion.models import Mapping, Revision
from ingestion.pipeline import revise, stored
from ingestion.pipeline.accept import candidates
from ingestion.pipeline.batches import Records

_UNDO_FIRST = "Undo the imports that brought them, under Imports, and upload the file again."


def check(reading: Reading, read: Callable[[], Iterator[Records]]) -> None:
    """Raises `FileRefused` if a new mapping would mix kinds of document, or store its source's trades twice.

    `read` starts a pass over the file, in batches.
    """
    name, new = reading.source_name, reading.source
    current = config.current()
    configured = current.source(name)
    if new.document != configured.document and (configured.pull or configured.kafka):
        message = f"{name} does not only send files, so its kind of document belongs in the configuration file."
        raise FileRefused("document_changed", message)
    if not (latest := _standing(name).order_by("-batch_id").first()):
        return
    place = {(name, str(latest.record_id)): revise.Place(latest.number, latest.batch_id, latest.position)}
    for (kind,) in () if configured.document else stored.values(place, ["document"]).values():
        if kind != new.document:
            raise FileRefused(
                "document_changed",
                f"The source {name} has trades of another kind: {kind or 'plain'}. Use another source for this file. "
                f"If they were misread: {_UNDO_FIRST}",
            )
    texts = Mapping.objects.filter(source=name).order_by("id").values_list("settings", flat=True)
    earlier = {_id(each): each for each in (configured, *(current.mapped(name, text) for text in texts))}
    if former := [each for id, each in earlier.items() if id != _id(new)]:
        for batch in read():
            if doubled := _stored_under_another_id(batch, name, former):
                raise FileRefused(
                    "id_changed",
                    f"With this id, {quote(doubled[0])} would be a new trade, but it is stored as {quote(doubled[1])} "
                    f"and would count twice. Keep the id as it was, or: {_UNDO_FIRST}",
                )


def save(reading: Reading, by: str) -> Mapping:
    """Saves the settings of a reading, in place of those for the same columns. Saving it again changes nothing."""
    name, settings = reading.source_name, reading.source.dialect.mapping
    headers = list({frozenset(found): list(found) for found in (table() for table in reading.tables)}.values())
    with transaction.atomic():
        sql.lock("mappings", [name])
        in_force = Mapping.objects.filter(source=name, retired_at=None).order_by("id")
        replaced = [each for each in in_force if any(_has(each.headers, header) for header in headers)]
        for each in replaced:
            if each.settings == settings and all(_has(each.headers, header) for header in headers):
                return each
        # Next month's workbook may again have a sheet that this one lacks.
        headers += [old for each in replaced for old in each.headers if not _has(headers, old)]
        before = [to_json(each) for each in replaced] or None
        Mapping.objects.filter(pk__in=[each.pk for each in replaced]).update(retired_at=timezone.now())
        saved = Mapping.objects.create(
            source=name, settings=settings, headers=headers, saved_by=by, saved_at=timezone.now()
        )
        trail.record(by, "change" if before else "add", f"mappings of {name}", before=before, after=[to_json(saved)])
        return saved


def forget(mapping_id: int, by: str) -> None:
    """Leaves the trades that were read by it as they are. Forgetting it again changes nothing."""
    with transaction.atomic():
        if Mapping.objects.filter(pk=mapping_id, retired_at=None).update(retired_at=timezone.now()):
            old = Mapping.objects.get(pk=mapping_id)
            trail.record(by, "delete", f"mappings of {old.source}", before=[to_json(old)])


def to_json(saved: Mapping) -> dict[str, Any]:
    return {"id": saved.pk, "headers": saved.headers, **mapping.parse(saved.settings)}


def _has(headers: list[list[str]], header: list[str]) -> bool:
    return any(columns.is_same(each, header) for each in headers)


def _id(source: Source) -> tuple[str, ...]:
    return source.id or (source.fields.get("sourceRecordId") or source.fields.get("tradeReference", ""),)


def _standing(source: str) -> QuerySet[Revision]:
    later = Revision.objects.filter(source=source, record_id=OuterRef("record_id"), number__gt=OuterRef("number"))
    return Revision.objects.filter(~Exists(later), source=source).exclude(digest=revise.CANCELLED)


def _stored_under_another_id(records: Records, source: str, former: list[Source]) -> tuple[str, str] | None:
    """Gives a record's id and its trade's: one that an earlier mapping gave it, or one with the same content."""
    batch, standing = candidates(records), _standing(source)
    known = set(standing.filter(record_id__among=set(batch.record_ids)).values_list("record_id", flat=True))
    new = [each for each in batch if each.is_live and each.record_id not in known]
    for earlier in former:
        again = candidates(replace(each.record, dialect=earlier.dialect) for each in new)
        ids = {old: each.record_id for old, each in zip(again.record_ids, new, strict=True)}
        if old := standing.filter(record_id__among=set(ids)).values_list("record_id", flat=True).first():
            return ids[old], old
    by_digest = {each.digest: each.record_id for each in new}
    twins = standing.filter(digest__in=list(by_digest)).values_list("digest", "record_id")
    return next(((by_digest[bytes(digest)], old) for digest, old in twins if old not in known), None)
