"""Checking, saving and removing aliases. Every batch reads them afresh, so each change is in force at once."""

import json
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract.problems import quote
from bunkerflow.database import sql
from ingestion import config
from ingestion.models import Alias
from ingestion.values import identity
from ingestion.values.codes import BadValue
from ingestion.values.text import read_text, spelling_key


def checked(field: str, spelling: str, value: str, source: str, pk: int | None = None) -> Alias:
    """Returns the alias as it would be stored: a stored one, if that says the same.

    Raises `ValidationError`, by field.
    """
    alias = Alias(
        pk=pk,
        field=field,
        spelling=_read("spelling", read_text, spelling),
        value=_read("value", lambda text: meaning(field, read_text(text), spelling), value),
        source=_read("source", identity.source_name, source) if source else "",
    )
    if not spelling_key(alias.spelling):
        raise _refusal("spelling", "required", "The spelling is blank.")
    if not alias.source and (usual := _usual_meaning(alias)) not in (None, alias.value):
        message = f"{quote(alias.spelling)} already means {usual}. It can mean something else for one source only."
        raise _refusal("spelling", "already_valid", message)
    for other in Alias.objects.filter(field=field, source=alias.source).exclude(pk=pk or 0):
        if spelling_key(other.spelling) == spelling_key(alias.spelling):
            if pk is None and other.value == alias.value:
                return other
            raise _refusal("spelling", "alias_exists", f"There is already an alias: {other}.")
    return alias


def save(alias: Alias, by: str) -> Alias:
    """Returns the stored alias. Saving what is already there changes nothing."""
    with transaction.atomic():
        sql.lock("aliases", [alias.field])
        alias = checked(alias.field, alias.spelling, alias.value, alias.source, alias.pk)
        stored = Alias.objects.filter(pk=alias.pk).first()
        if alias.pk and not stored:
            raise ValidationError(f"The alias for {quote(alias.spelling)} has just been removed.")
        before = stored and to_json(stored)
        if before != to_json(alias):
            alias.save()
            trail.record(by, "change" if stored else "add", f"alias {alias.pk}", before=before, after=to_json(alias))
    return alias


def save_unless_withdrawn(alias: Alias, by: str, since: int) -> None:
    """Saves an alias that was asked for a while ago, unless it has been changed or removed since.

    `since` is the audit log's last entry at that time.
    """
    with transaction.atomic():
        sql.lock("aliases", [alias.field])
        later = AuditEntry.objects.filter(id__gt=since, action__in=["change", "delete"], subject__startswith="alias ")
        for before in map(json.loads, later.values_list("before", flat=True)):
            name = before["field"], before["sourceSystem"], spelling_key(before["spelling"])
            if name == (alias.field, alias.source, spelling_key(alias.spelling)):
                message = f"The alias for {quote(alias.spelling)} has been removed or changed since the preview."
                raise ValidationError(message)
        save(alias, by)


def remove(alias: Alias, by: str) -> None:
    with transaction.atomic():
        sql.lock("aliases", [alias.field])
        if Alias.objects.filter(pk=alias.pk).delete()[0]:
            trail.record(by, "delete", f"alias {alias.pk}", before=to_json(alias))


def to_json(alias: Alias) -> dict[str, Any]:
    return {
        "id": alias.pk,
        "field": alias.field,
        "spelling": alias.spelling,
        "value": alias.value,
        "sourceSystem": alias.source,
    }


def meaning(field: str, text: str, spelling: str) -> str:
    """Checks what an alias stands for.

    An unlisted code is probably mistyped. An alias of itself adds it, and other aliases may then point at it.
    """
    rules, ports = config.current().rules, config.port_list()
    if field != Alias.Field.PORT:
        return rules.grade_list.grade(text)
    if spelling_key(text) == spelling_key(spelling):
        return ports.well_formed(text)
    return ports.code(text, {*rules.extra_ports, *Alias.objects.filter(field=field).values_list("value", flat=True)})


def _usual_meaning(alias: Alias) -> str | None:
    rules = config.current().rules
    try:
        if alias.field == Alias.Field.PORT:
            return config.port_list().code(alias.spelling, rules.extra_ports)
        return rules.grade_list.grade(alias.spelling)
    except BadValue:
        return None


def _read(name: str, reader: Callable[[str], str], text: str) -> str:
    try:
        return reader(text)
    except BadValue as error:
        raise _refusal(name, error.code, str(error)) from None


def _refusal(name: str, code: str, message: str) -> ValidationError:
    return ValidationError({name: ValidationError(message, code)})
