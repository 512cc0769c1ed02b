"""Sets side by side the events that the sieve did not settle, in a temporary file, and words the findings."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from msgspec.structs import astuple

from bunkerflow.database import damage, scratch
from bunkerflow.database.damage import Damage, Rows
from bunkerflow.database.fields import from_units
from landing.reconcile.findings import (
    DIFFERENT,
    DOUBLED,
    FOREIGN_FILE,
    KAFKA_GAP,
    LAKE,
    MISSING,
    NEVER_ACCEPTED,
    QUERY_STORE,
    Finding,
    Summary,
    Totals,
)
from landing.reconcile.unreadable import UNCOMPARED


class Accepted(NamedTuple):
    event_id: str
    fingerprint: bytes
    day: str
    trade: str
    batch_id: int
    position: int


class Copy(NamedTuple):
    """One row of one store."""

    store: str
    event_id: str
    fingerprint: bytes
    day: str | None
    place: str
    kilograms: int | None
    cents: int | None


_IDS_AT_A_TIME = 5_000

ON_ITS_WAY = "on its way"
DEAD_LETTERED = "dead-lettered"

_TABLES = f"""
    CREATE TABLE accepted ({", ".join(Accepted._fields)});
    CREATE TABLE copies ({", ".join(Copy._fields)});
    CREATE TABLE superseded (event_id PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE written (landing_id INTEGER PRIMARY KEY);
    CREATE TABLE bound_for_lake (event_id);
    CREATE TABLE excused (event_id PRIMARY KEY, why) WITHOUT ROWID;
    CREATE TABLE findings (code, store, message, event_id, day, file);
"""
_INDEXES = f"""
    CREATE INDEX accepted_by_id ON accepted (event_id);
    CREATE INDEX copies_by_id ON copies (event_id, store);
    CREATE TABLE unlanded AS SELECT * FROM accepted a
        WHERE NOT EXISTS (SELECT 1 FROM copies c WHERE c.event_id = a.event_id AND store = '{QUERY_STORE}');
    CREATE INDEX unlanded_by_id ON unlanded (event_id);
    CREATE VIEW unexplained AS SELECT * FROM unlanded WHERE event_id NOT IN (SELECT event_id FROM excused);
"""

_NOT_IN_LAKE = f"NOT EXISTS (SELECT 1 FROM copies c WHERE c.event_id = a.event_id AND store = '{LAKE}')"
_FILE = f"iif(store = '{LAKE}', place, NULL)"
_JUDGEMENTS = f"""
    INSERT INTO findings
    SELECT '{MISSING}', '{QUERY_STORE}', trade || ' is not in the query store, nor on its way.', event_id, day, NULL
    FROM unexplained ORDER BY batch_id, position;

    INSERT OR IGNORE INTO excused
    SELECT event_id, '{ON_ITS_WAY}' FROM bound_for_lake JOIN accepted a USING (event_id) WHERE {_NOT_IN_LAKE};

    INSERT INTO findings
    SELECT '{MISSING}', '{LAKE}', trade || ' is not in the lake.', event_id, day, NULL
    FROM accepted a WHERE event_id NOT IN (SELECT event_id FROM excused) AND {_NOT_IN_LAKE}
    ORDER BY batch_id, position;

    INSERT INTO findings
    SELECT DISTINCT '{DOUBLED}', store, 'It is there more than once: in ' || place || '.', event_id, day, {_FILE}
    FROM copies WHERE (event_id, store) IN (SELECT event_id, store FROM copies GROUP BY 1, 2 HAVING count(*) > 1)
    ORDER BY store, place;

    INSERT INTO findings
    SELECT '{DIFFERENT}', store, trade || ' differs in ' || place || ' from what was accepted.',
        event_id, c.day, {_FILE}
    FROM copies c JOIN accepted a USING (event_id) WHERE c.fingerprint != a.fingerprint OR c.day != a.day
    ORDER BY store, place;

    INSERT INTO findings
    SELECT '{NEVER_ACCEPTED}', store, 'It is in ' || place || ', but was not accepted for that date.',
        event_id, day, {_FILE}
    FROM copies WHERE event_id NOT IN (SELECT event_id FROM accepted) ORDER BY store, place;
"""


class Worksheet:
    """Fill it, `index` it, excuse what is rightly absent, then `judge`. Closing it deletes the file."""

    def __init__(self, unreadable: list[Damage]) -> None:
        self._db = scratch.tables(_TABLES)
        self._settled = [0, 0, 0, 0]
        self.damage = unreadable

    def readable(self, rows: Rows) -> Rows:
        """Every query that loads values goes through this."""
        return damage.without(rows, (each for each in self.damage if each.column not in UNCOMPARED))

    def add(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        width = len(self._db.execute(f"SELECT * FROM {table} LIMIT 0").description)
        self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * width)})", rows)

    def settle(self, events: int, trades: int, kilograms: int, cents: int) -> None:
        """Counts events that both stores hold as they were accepted, and the current trades among them."""
        self._settled = [sum(pair) for pair in zip(self._settled, (events, trades, kilograms, cents), strict=True)]

    def note(self, findings: Iterable[Finding]) -> None:
        self.add("findings", map(astuple, findings))

    def index(self) -> None:
        self._db.executescript(_INDEXES)

    def unwritten(self, landing_ids: list[int]) -> list[int]:
        """Those that the lake did not have when the reading began."""
        known = "SELECT landing_id FROM written WHERE landing_id BETWEEN ? AND ?"
        written = {landing_id for (landing_id,) in self._db.execute(known, [min(landing_ids), max(landing_ids)])}
        return [landing_id for landing_id in landing_ids if landing_id not in written]

    def unexplained(self) -> Iterator[list[str]]:
        """The ids of what was accepted, was not seen in the query store, and has no excuse so far. In portions."""
        query, after = f"SELECT event_id FROM unexplained WHERE event_id > ? ORDER BY 1 LIMIT {_IDS_AT_A_TIME}", ""
        while event_ids := [event_id for (event_id,) in self._db.execute(query, [after])]:
            yield event_ids
            after = event_ids[-1]

    def excuse(self, event_ids: Iterable[str], why: str) -> None:
        """Ids that need no excuse are ignored."""
        self._db.executemany(
            "INSERT OR IGNORE INTO excused SELECT event_id, ? FROM unlanded WHERE event_id = ?",
            ((why, event_id) for event_id in event_ids),
        )

    def judge(self) -> None:
        self._db.executescript(_JUDGEMENTS)

    def findings(self) -> Iterator[Finding]:
        return (Finding(*row) for row in self._db.execute("SELECT * FROM findings"))

    def wanting_in_query_store(self) -> Iterator[Accepted]:
        """What is missing or different there. By batch."""
        wanted = f"SELECT event_id FROM findings WHERE store = '{QUERY_STORE}'"
        rows = self._db.execute(f"SELECT * FROM accepted WHERE event_id IN ({wanted}) ORDER BY batch_id, position")
        return map(Accepted._make, rows)

    def sound_lake_file(self, wanted: Accepted) -> str | None:
        query = f"SELECT place FROM copies WHERE event_id = ? AND fingerprint = ? AND store = '{LAKE}'"
        return next((place for (place,) in self._db.execute(query, wanted[:2])), None)

    def wrong_dates(self) -> list[date]:
        days = self._db.execute(f"SELECT DISTINCT day FROM findings WHERE store = '{LAKE}' ORDER BY day")
        return [date.fromisoformat(day) for (day,) in days if day]

    def files_with_strangers(self) -> list[str]:
        """The lake's files that hold something which a rewrite would not bring back."""
        strangers = f"""
            SELECT file FROM findings WHERE code IN ('{NEVER_ACCEPTED}', '{FOREIGN_FILE}') AND store = '{LAKE}'
            GROUP BY file"""
        return [name for (name,) in self._db.execute(strangers)]

    def summary(self) -> Summary:
        found, accepted = self.count("findings"), self.accepted()
        excused = self._excused(ON_ITS_WAY), self._excused(DEAD_LETTERED)
        return Summary(not found, found, accepted, *excused, self._totals(QUERY_STORE), self._totals(LAKE))

    def accepted(self) -> int:
        return self._settled[0] + self.count("accepted")

    def kafka_gaps(self) -> int:
        return self.count(f"findings WHERE code = '{KAFKA_GAP}'")

    def count(self, table: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def _excused(self, why: str) -> int:
        return int(self._db.execute("SELECT count(*) FROM excused WHERE why = ?", [why]).fetchone()[0])

    def _totals(self, store: str) -> Totals:
        current = "FILTER (WHERE event_id NOT IN superseded)"
        rest = self._db.execute(
            f"SELECT count(*), count(cents) {current}, sum(kilograms) {current}, sum(cents) {current}"
            " FROM copies WHERE store = ?",
            [store],
        ).fetchone()
        events, trades, kilograms, cents = (a + (b or 0) for a, b in zip(self._settled, rest, strict=True))
        return Totals(events, trades, from_units(kilograms, 3), from_units(cents, 2))

    def close(self) -> None:
        self._db.close()
