"""How the pipeline reaches the query store: to hand it events, and to read back what a revision says."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa
import zstandard

from bunkerflow.contract import tables
from bunkerflow.contract.events import decode_event, event_id
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import OutboxEntry
from ingestion.pipeline import hooks
from ingestion.pipeline.records import TradeKey
from ingestion.pipeline.revise import Place

Values = tuple[Any, ...]
_DAMAGED = (zstandard.ZstdError, msgspec.MsgspecError, ValueError, ArithmeticError, LookupError, TypeError)


def values(places: Mapping[TradeKey, Place], fields: Sequence[str]) -> dict[TradeKey, Values]:
    """Fields of each revision's payload: from the query store or, until it has landed, from the outbox.

    An event that neither can give is left out. `reconcile` names it.
    """
    if not places:
        return {}
    keys = {event_id(*key, place.revision): key for key, place in places.items()}
    found = {keys[id]: row for read in hooks.query_stores for id, row in read(keys, fields).items()}
    waiting: dict[int, list[TradeKey]] = {}
    for key in places.keys() - found.keys():
        waiting.setdefault(places[key].batch_id, []).append(key)
    entries = OutboxEntry.objects.filter(destination=EVENTS, batch_id__among=waiting, is_resend=False)
    for entry in entries if waiting else ():
        with suppress(*_DAMAGED):
            bodies = entry.bodies
            for key in waiting[entry.batch_id or 0]:
                if payload := decode_event(bodies[places[key].position]).payload:
                    found[key] = tuple(getattr(payload, field) for field in fields)
    return found


def land(new_events: pa.Table) -> None:
    events = tables.completed(new_events)
    for lander in hooks.landers:
        lander(events)
