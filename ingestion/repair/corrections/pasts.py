"""Reads the pasts of the trades that an operator is about to change."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from bunkerflow.contract.events import content_digest
from bunkerflow.contract.fields import Payload
from bunkerflow.database import sql
from ingestion.models import Batch, Revision
from ingestion.pipeline import interventions, stored
from ingestion.pipeline.interventions import Mark
from ingestion.pipeline.records import RawRecord, TradeKey
from ingestion.pipeline.revise import CANCELLED, Place
from ingestion.repair.stored_input import StoredInput


class Entry(NamedTuple):
    number: int
    digest: bytes
    version: str
    arrived_at: datetime
    batch_id: int
    position: int

    @property
    def is_live(self) -> bool:
        return self.digest != CANCELLED


@dataclass
class Past:
    key: TradeKey
    revisions: dict[int, Entry]
    marks: dict[int, Mark]

    @property
    def current(self) -> Entry:
        return self.revisions[max(self.revisions)]

    @property
    def standing(self) -> list[Entry]:
        """The revisions that are neither an undo nor undone, latest first."""
        numbers = interventions.standing(self.current.number, self.marks)
        return [self.revisions[number] for number in numbers if number in self.revisions]

    @property
    def sent(self) -> Entry | None:
        """The latest standing revision that came from the source."""
        return next((each for each in self.standing if each.number not in self.marks), None)

    @property
    def sent_live(self) -> Entry | None:
        """The same, passing over cancellations."""
        return next((each for each in self.standing if each.is_live and each.number not in self.marks), None)

    def is_restatement(self, entry: Entry) -> bool:
        """Whether it only adds the fields of a document. No other standing revision keeps the last one's time."""
        return (before := self.revisions.get(entry.number - 1)) is not None and before.arrived_at == entry.arrived_at

    def overruled_at(self, number: int) -> frozenset[bytes]:
        return self.marks[number].overrules if number in self.marks else frozenset()


def read(trades: Collection[TradeKey], *, lock: bool) -> list[Past]:
    """Leaves out the trades that do not exist. With `lock`, none changes until the transaction ends."""
    if lock:
        sql.lock("trades", map(":".join, trades))
    rows = Revision.objects.filter(
        source__among={key[0] for key in trades}, record_id__among={key[1] for key in trades}
    )
    found: dict[TradeKey, dict[int, Entry]] = defaultdict(dict)
    for source, record_id, number, digest, *rest in rows.values_list("source", "record_id", *Entry._fields):
        found[source, record_id][number] = Entry(number, bytes(digest), *rest)
    marks = interventions.of(found)
    return [Past(key, found[key], marks.get(key, {})) for key in trades if key in found]


def payloads(revisions: Iterable[tuple[TradeKey, Entry]]) -> dict[TradeKey, Payload]:
    """Gives what one revision of each trade says. It leaves out a cancellation, and what is not as it was accepted."""
    live = {key: each for key, each in revisions if each.is_live}
    places = {key: Place(each.number, each.batch_id, each.position) for key, each in live.items()}
    found = {key: Payload(*row) for key, row in stored.values(places, Payload.__struct_fields__).items()}
    return {key: payload for key, payload in found.items() if content_digest(payload) == live[key].digest}


def sent_record(past: Past) -> RawRecord | None:
    """Gives the source's latest record of the live trade, if that is still kept."""
    batch = (sent := past.sent_live) and Batch.objects.filter(pk=sent.batch_id).first()
    return StoredInput(batch, past.key[0]).record(past.key[1], sent.position) if sent and batch else None
