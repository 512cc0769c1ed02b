"""Gathers, trade by trade, the lake's sound events that the ledger does not have."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter

from bunkerflow.contract.events import Event, content_digest, decode_event
from bunkerflow.database import scratch
from landing.lake import accounting, documents, layout
from landing.lake.accounting import Entry
from landing.lake.storage import Storage
from landing.models import LandedEvent
from landing.reconcile.soundness import is_sound

_TRADES_AT_A_TIME = 2_000
_ROWS_AT_A_TIME = 5_000
# Of two different rows with one id, nothing says which is right. Trades that came together stay together.
_BY_TRADE = """
    SELECT trade, body FROM (SELECT * FROM strangers GROUP BY event_id HAVING count(DISTINCT body) = 1)
    ORDER BY min(ingested_at) OVER (PARTITION BY trade), trade, revision"""


def portions(files: Storage) -> Iterator[list[list[Event]]]:
    """Each portion is a list of trades, and each trade its events in order. They wait in a temporary file."""
    with closing(scratch.tables("CREATE TABLE strangers (event_id, trade, revision, ingested_at, body)")) as sheet:
        for events in _sound_events(files):
            ledger = accounting.entries(events)
            unknown = (event for event in events if _is_another(event, ledger.get(event.event_id)))
            sheet.executemany("INSERT INTO strangers VALUES (?, ?, ?, ?, ?)", map(_row, unknown))
        trades = (
            [decode_event(body) for _, body in rows] for _, rows in groupby(sheet.execute(_BY_TRADE), itemgetter(0))
        )
        while portion := list(islice(trades, _TRADES_AT_A_TIME)):
            yield portion


def files_in_doubt(files: Storage) -> Iterator[str]:
    """Those that may hold a change of which the ledger has no trace."""
    for name in layout.all_files(files):
        table = layout.decode(files.read(name) or b"")
        events = documents.Dataset().events(name, table)
        ledger = accounting.entries(events)
        others = (event for event in events if _is_another(event, ledger.get(event.event_id)))
        if table is None or len(events) < table.num_rows or not all(_is_repeat(each, ledger) for each in others):
            yield name


def _is_repeat(event: Event, ledger: dict[str, Entry]) -> bool:
    entry = ledger.get(event.event_id)
    return bool(entry and layout.is_coherent(event) and entry.digest == content_digest(event.payload))


def _sound_events(files: Storage) -> Iterator[list[Event]]:
    for name in layout.all_files(files):
        day, events = layout.date_of(name), documents.Dataset().events(name, layout.decode(files.read(name) or b""))
        yield [event for event in events if is_sound(event) and event.occurred_at_utc.date() == day]
    # What was on the bus during the restore has landed since, and is as unknown to the ledger.
    for table in layout.tables_of(LandedEvent.objects.filter(landing__written_at=None), _ROWS_AT_A_TIME):
        yield list(filter(is_sound, documents.stored_events(table)))


def _is_another(event: Event, entry: Entry | None) -> bool:
    """A row that came in the same microsecond as the ledger's is that event, however damaged."""
    return entry is None or entry.ingested_at != event.ingested_at_utc


def _row(event: Event) -> tuple[str, str, int, float, bytes]:
    trade = f"{event.source_system}:{event.source_record_id}"
    return event.event_id, trade, event.revision, event.ingested_at_utc.timestamp(), event.encode()
