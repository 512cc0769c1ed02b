"""Compares what is stored with what was logged, in working tables that spill to disk."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from bunkerflow.audit.sealing.vault import FINGERPRINT_SIZE
from bunkerflow.audit.withdrawals import WITHDRAW
from bunkerflow.database import scratch

# Every `at` is declared alike, or SQLite would not use its index in a join.
_SCHEMA = """
CREATE TABLE logged (at INTEGER PRIMARY KEY, name, hash);
CREATE TABLE stored (name, hash);
CREATE TABLE waiting (name PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE positions (name, at INTEGER);
CREATE TABLE gone (at INTEGER, name, action);
CREATE TABLE fingerprints (hash);
CREATE TABLE findings (name, problem, message, PRIMARY KEY (name, problem)) WITHOUT ROWID;
"""
_INDEXES = """
CREATE INDEX a ON logged (name); CREATE INDEX b ON stored (name); CREATE INDEX c ON gone (at);
CREATE INDEX d ON positions (at);
CREATE VIEW standing AS SELECT * FROM logged l
    WHERE NOT EXISTS (SELECT 1 FROM gone g WHERE g.at = l.at AND g.name = l.name AND action = '{withdraw}');
"""
_CHECKS = [
    (
        "changed",
        "differs from its leaf, or cannot be read",
        "SELECT name FROM standing l JOIN stored s USING (name) WHERE l.hash IS NOT s.hash",
    ),
    (
        "removed",
        "is in the log, but no longer stored",
        "SELECT name FROM logged l WHERE NOT EXISTS (SELECT 1 FROM stored s WHERE s.name = l.name)"
        " AND NOT EXISTS (SELECT 1 FROM gone g WHERE g.at = l.at AND g.name = l.name)",
    ),
    (
        "added",
        "is stored, but is neither in the log nor on its way there",
        "SELECT name FROM stored s WHERE NOT EXISTS (SELECT 1 FROM standing l WHERE l.name = s.name)"
        " AND name NOT IN waiting",
    ),
    (
        "misplaced",
        "is not where the log's index says",
        "SELECT name FROM standing l WHERE NOT EXISTS (SELECT 1 FROM positions p WHERE p.at = l.at AND p.name = l.name)"
        " UNION ALL SELECT name FROM positions p"
        " WHERE NOT EXISTS (SELECT 1 FROM logged l WHERE l.at = p.at AND l.name = p.name)",
    ),
]


class Finding(msgspec.Struct):
    name: str
    """Such as `act 7`, or `log` for the log as a whole."""
    problem: str
    message: str


class Verdict:
    def __init__(self) -> None:
        self.origin, self.size = "", 0
        self._tables = scratch.tables(_SCHEMA)

    def add(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        columns = self._tables.execute(f"SELECT * FROM {table} LIMIT 0").description
        self._tables.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)

    def fault(self, problem: str, message: str) -> None:
        self.add("findings", [("log", problem, message)])

    def compare(self) -> None:
        self._tables.executescript(_INDEXES.format(withdraw=WITHDRAW))
        for check in _CHECKS:
            self._find(*check)

    def name_forgeries(self, fingerprints: Iterable[bytes], signed_size: int) -> None:
        """Names the leaves that took the place of signed ones."""
        self.add("fingerprints", ((each,) for each in fingerprints))
        if self._one("SELECT count(*) FROM fingerprints"):
            forged = f"at < {signed_size} AND substr(hash, 1, {FINGERPRINT_SIZE}) NOT IN fingerprints"
            self._find("changed", "has another leaf than was signed", f"SELECT name FROM logged WHERE {forged}")

    def findings(self) -> Iterator[Finding]:
        return (Finding(*row) for row in self._tables.execute("SELECT * FROM findings ORDER BY name != 'log'"))

    @property
    def count(self) -> int:
        return self._one("SELECT count(*) FROM findings")

    def summary(self) -> dict[str, Any]:
        unsealed = "SELECT count(*) FROM waiting w WHERE NOT EXISTS (SELECT 1 FROM standing l WHERE l.name = w.name)"
        return {
            "ok": not self.count,
            "origin": self.origin,
            "treeSize": self.size,
            "pending": self._one(unsealed),
            "pruned": self._one(f"SELECT count(*) FROM gone WHERE action != '{WITHDRAW}'"),
            "withdrawn": self._one(f"SELECT count(*) FROM gone WHERE action = '{WITHDRAW}'"),
        }

    def close(self) -> None:
        self._tables.close()

    def _find(self, problem: str, message: str, names: str) -> None:
        found = f"SELECT name, ?, name || ' ' || ? || '.' FROM ({names})"
        self._tables.execute(f"INSERT OR IGNORE INTO findings {found}", [problem, message])

    def _one(self, query: str) -> int:
        return int(self._tables.execute(query).fetchone()[0])
