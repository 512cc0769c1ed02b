"""Settles, a column at a time, the events on which all stores agree. Only the rest reach the worksheet."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract.tables import TEXT, WHOLE_NUMBER
from landing.reconcile.buckets import Buckets
from landing.reconcile.findings import LAKE, QUERY_STORE
from landing.reconcile.worksheet import Accepted, Copy, Worksheet

UNITS = pa.decimal128(18, 0)
"""An amount as a whole number of its last place. Unlike a sum of integers, a sum of these cannot wrap around."""

_DAY, _BYTES = pa.date32(), pa.binary()
ACCEPTED = pa.schema(zip(Accepted._fields, [TEXT, _BYTES, _DAY, TEXT, WHOLE_NUMBER, WHOLE_NUMBER], strict=True))
COPIES = pa.schema(zip(Copy._fields[1:], [TEXT, _BYTES, _DAY, TEXT, UNITS, UNITS], strict=True))
SUPERSEDED = pa.schema({"event_id": TEXT})

_ROWS_AT_A_TIME = 50_000

Keys = tuple[pa.Array, pa.Array, pa.Array]
"""Sources, record ids and revision numbers."""


def fingerprints(keys: Keys, channels: pa.Array, ingested_at: pa.Array, digests: pa.Array) -> pa.Array:
    """Equal for a revision and a coherent row with its id if, and only if, the row is that revision's event."""
    sources, record_ids, revisions = keys
    texts = [sources, revisions.cast(TEXT), channels, ingested_at.cast(WHOLE_NUMBER).cast(TEXT), record_ids]
    return pc.binary_join_element_wise(*(each.cast(_BYTES) for each in texts), digests, pa.scalar(b"\n"))


class Sieve:
    """Fill its buckets, then `sift`. Closing it deletes their files."""

    def __init__(self) -> None:
        self.accepted, self.superseded = Buckets(ACCEPTED), Buckets(SUPERSEDED)
        self.copies = {LAKE: Buckets(COPIES), QUERY_STORE: Buckets(COPIES)}
        self._all = [self.accepted, self.superseded, *self.copies.values()]
        self._thread = ThreadPoolExecutor(1, "sieve")
        self._latest = self._thread.submit(lambda: None)

    def fill(self, buckets: Buckets, convert: Callable[[pa.Table], pa.Table], rows: pa.Table) -> None:
        """Converts and adds the rows in another thread, while the caller reads the next. It raises what that did."""
        self._latest.result()
        self._latest = self._thread.submit(lambda: buckets.add(convert(rows)))

    def sift(self, sheet: Worksheet) -> None:
        """An event is settled if each store has it once, as it was accepted and under its date."""
        self._latest.result()
        for names in self._portions():
            accepted, superseded = self.accepted.take(names), self.superseded.take(names)["event_id"]
            copies = {store: buckets.take(names) for store, buckets in self.copies.items()}
            owners = {store: pc.index_in(rows["event_id"], accepted["event_id"]) for store, rows in copies.items()}
            in_lake, in_store = (_sound(accepted, copies[store], owners[store]) for store in (LAKE, QUERY_STORE))
            settled = in_lake.filter(pc.is_in(in_lake, in_store))
            for store, rows in copies.items():
                is_settled = pc.is_in(owners[store], settled)
                rest = rows.filter(pc.invert(is_settled))
                sheet.add("copies", ((store, *row) for row in _rows(rest)))
                sheet.add("superseded", zip(superseded.filter(pc.is_in(superseded, rest["event_id"])).to_pylist()))
                if store == LAKE:  # the digest covers the amounts, so they are the query store's too
                    _count(sheet, rows.select(["event_id", "kilograms", "cents"]).filter(is_settled), superseded)
            places = pa.array(range(len(accepted)), settled.type)
            sheet.add("accepted", _rows(accepted.filter(pc.invert(pc.is_in(places, settled)))))

    def _portions(self) -> Iterator[list[str]]:
        sizes: Counter[str] = Counter()
        for buckets in self._all:
            buckets.flush()
            sizes += buckets.sizes
        names, rows = [], 0
        for name, size in sorted(sizes.items()):
            names.append(name)
            if (rows := rows + size) >= _ROWS_AT_A_TIME:
                yield names
                names, rows = [], 0
        yield names

    def close(self) -> None:
        self._thread.shutdown()
        for buckets in self._all:
            buckets.close()


def _sound(accepted: pa.Table, copies: pa.Table, owners: pa.ChunkedArray) -> pa.ChunkedArray:
    """The places in `accepted` of the events that have one copy, and that a true one. `owners` has each copy's."""
    is_true = pc.and_(*(pc.equal(copies[name], accepted[name].take(owners)) for name in ("fingerprint", "day")))
    values, counts = pc.value_counts(owners).flatten()
    return owners.filter(pc.and_(is_true, pc.is_in(owners, values.filter(pc.equal(counts, 1)))))


def _count(sheet: Worksheet, settled: pa.Table, superseded: pa.ChunkedArray) -> None:
    current = settled.filter(pc.invert(pc.is_in(settled["event_id"], superseded)))
    kilograms, cents = (int(pc.sum(current[name], min_count=0).as_py()) for name in ("kilograms", "cents"))
    sheet.settle(len(settled), pc.count(current["cents"]).as_py(), kilograms, cents)


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """With the types that the worksheet holds."""
    plain = {_DAY: TEXT, UNITS: WHOLE_NUMBER}
    return zip(*(each.cast(plain.get(each.type, each.type)).to_pylist() for each in table.columns), strict=True)
