"""Sorts rows into buckets by event id, in a temporary file, so that any number can be joined a few at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile

import pyarrow as pa
import pyarrow.compute as pc

_ROWS_IN_MEMORY = 30_000
# Ids are hashes, so their first two digits make 256 even buckets.
_DIGITS = 2


class Buckets:
    """`add` tables that have an `event_id` column, then `take` each bucket. Closing it deletes the file."""

    def __init__(self, schema: pa.Schema) -> None:
        self.sizes: Counter[str] = Counter()
        self._schema = schema
        self._file = TemporaryFile()  # noqa: SIM115
        self._places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._waiting_rows += max(len(rows), 100)  # a table weighs something however few rows it has
        if self._waiting_rows >= _ROWS_IN_MEMORY:
            self.flush()

    def flush(self) -> None:
        """Call it after the last `add`."""
        rows = pa.concat_tables([self._schema.empty_table(), *self._waiting]).combine_chunks()
        self._waiting, self._waiting_rows = [], 0
        names = pc.utf8_slice_codeunits(rows["event_id"], 0, _DIGITS).combine_chunks().dictionary_encode()
        order, start = pc.sort_indices(names.indices), 0
        counts = pc.value_counts(names.indices).field("counts").to_pylist()
        for batch in rows.take(order).to_batches() if len(rows) else ():
            for name, count in zip(names.dictionary.to_pylist(), counts, strict=True):
                self._places[name].append((self._file.tell(), self._file.write(batch.slice(start, count).serialize())))
                self.sizes[name] += count
                start += count

    def take(self, names: list[str]) -> pa.Table:
        return pa.Table.from_batches(self._batches(names), self._schema).combine_chunks()

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        for start, length in sorted(place for name in names for place in self._places.pop(name, ())):
            self._file.seek(start)
            yield pa.ipc.read_record_batch(self._file.read(length), self._schema)

    def close(self) -> None:
        self._file.close()
