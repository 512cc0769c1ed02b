"""Keeps what can never succeed as it is, once per distinct failure."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.database import sql
from bunkerflow.messaging import outbox
from bunkerflow.messaging.destinations import DEAD_LETTERS, registered
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.runtime.hooks import Hook

State = DeadLetter.State

_LATEST = ["channel", "origin", "code", "details", "causes", "context", "last_seen_at"]
_FIRST = ["fingerprint", "kind", "source", "record_id", "raw", "fields_json", "first_seen_at"]

# The queue takes 256 KiB. A character can grow to six bytes in JSON, and a notice cut to these still fits.
_LARGEST_NOTICE_BYTES = 240 * 1024
_NOTICE_RAW_BYTES = 16 * 1024
_NOTICE_TEXT_LENGTH = 4096

_in_order = json.JSONEncoder(sort_keys=True).encode


@dataclass(kw_only=True)
class Failure:
    kind: str
    code: str
    problems: Sequence[Problem]
    raw: bytes
    fields: dict[str, Any] | None = None
    source: str = ""
    record_id: str = ""
    channel: str = ""
    origin: str = ""
    context: dict[str, Any] = field(default_factory=dict)
    seen_at: datetime = field(default_factory=timezone.now)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.fingerprint = fingerprint(self.kind, self.source, self.record_id, self.fields, self.raw)


witnesses: Hook[Callable[[Sequence[Failure]], None]] = Hook()
"""Each is told of new letters, in the transaction that makes them."""


def fingerprint(kind: str, source: str, record_id: str, fields: dict[str, Any] | None, raw: bytes) -> str:
    """Computes a letter's identity. The order of the fields and the space between them are no part of it."""
    content = raw if fields is None else _in_order(fields).encode()
    return sha256(f"{kind}\n{source}\n{record_id}\n".encode() + content).hexdigest()[:32]


def record(failures: Sequence[Failure]) -> list[Failure]:
    """Stores the failures in the caller's transaction, and returns those that were never seen before.

    A repeat raises `times_seen`. It reopens a resolved letter, but not a discarded one. With Service Bus, each new
    letter is also announced on its dead-letter queue.
    """
    if not failures:
        return []
    times_now = Counter(failure.fingerprint for failure in failures)
    latest = {failure.fingerprint: failure for failure in failures}
    sql.lock("dead letters", latest)
    stored = DeadLetter.objects.filter(fingerprint__among=latest)
    seen_before = dict(stored.values_list("fingerprint", "times_seen"))

    new = [failure for key, failure in latest.items() if key not in seen_before]
    sql.insert(
        DeadLetter,
        [*_FIRST, *_LATEST, "state", "times_seen"],
        [(*_first(each), *_latest(each), State.OPEN.value, times_now[each.fingerprint]) for each in new],
    )
    if seen_before:
        sql.update(
            DeadLetter,
            [*_LATEST, "times_seen"],
            ["fingerprint"],
            [(*_latest(latest[key]), times + times_now[key], key) for key, times in seen_before.items()],
        )
        stored.filter(state=State.RESOLVED).update(
            state=State.OPEN, closed_at=None, closed_by="", resolution="", repaired_revision=None
        )
    for witness in witnesses:
        witness(new)
    if new and not registered[DEAD_LETTERS].is_loopback:
        outbox.enqueue(DEAD_LETTERS, [_notice(failure) for failure in new])
    return new


def close(letters: QuerySet[DeadLetter], state: str, resolution: str, by: str = "") -> int:
    """Closes those of the letters that are still open, and returns how many that was."""
    return letters.filter(state=State.OPEN).update(
        state=state, resolution=resolution, closed_by=by, closed_at=timezone.now()
    )


def causes(problems: Sequence[Problem]) -> str:
    return "|" + "".join(sorted({f"{problem.field}:{problem.code}|" for problem in problems}))


def has_code(code: str) -> Q:
    """Matches a letter's own code, or that of any of its details."""
    return Q(code=code) | Q(causes__contains=f":{code}|")


def _notice(failure: Failure) -> bytes:
    """Writes the message that announces a dead letter.

    The record goes as its fields, or as text if it has none. Of one that does not fit, only the start goes.
    """

    def encode(fields: dict[str, Any] | None, raw: bytes | None, truncated: bool) -> bytes:
        return jsontext.dumps(
            {
                "record": {
                    "sourceSystem": failure.source,
                    "sourceRecordId": failure.record_id[:_NOTICE_TEXT_LENGTH],
                    "channel": failure.channel,
                    "origin": failure.origin[:_NOTICE_TEXT_LENGTH],
                    "fields": fields,
                    "raw": None if raw is None else raw.decode("utf-8", "backslashreplace"),
                    "truncated": truncated,
                },
                "reason": failure.code,
                "detail": detail[:_NOTICE_TEXT_LENGTH],
                "deadLetteredAtUtc": failure.seen_at.isoformat(),
            }
        )

    detail = " ".join(f"{each.field}: {each.message}" if each.field else each.message for each in failure.problems)
    whole = encode(failure.fields, failure.raw[:_LARGEST_NOTICE_BYTES] if failure.fields is None else None, False)
    return whole if len(whole) <= _LARGEST_NOTICE_BYTES else encode(None, failure.raw[:_NOTICE_RAW_BYTES], True)


def _first(failure: Failure) -> tuple[Any, ...]:
    fields = None if failure.fields is None else jsontext.dumps(failure.fields)
    return (
        failure.fingerprint,
        failure.kind,
        failure.source,
        failure.record_id,
        failure.raw,
        fields,
        failure.seen_at,
    )


def _latest(failure: Failure) -> tuple[Any, ...]:
    return (
        failure.channel,
        failure.origin,
        failure.code,
        jsontext.dumps(failure.problems).decode(),
        causes(failure.problems),
        jsontext.dumps(failure.context).decode(),
        failure.seen_at,
    )
