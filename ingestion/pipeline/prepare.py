"""The part of the pipeline that needs no transaction: from raw records to candidates."""

from hashlib import blake2b
from itertools import chain, count
from typing import Any

import pyarrow as pa

from bunkerflow.contract import tables
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline.batches import Candidates, Records
from ingestion.pipeline.normalize.alike import lay_out, mapped
from ingestion.pipeline.normalize.lines import divide
from ingestion.pipeline.normalize.reader import normalize, takes_reference_for_id
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.records import Payloads, RawRecord, size_problem
from ingestion.values.versions import Version


def prepare(records: Records, config: Config, rulebook: Rulebook) -> Candidates:
    """Gives one candidate for each record, in order. It never raises because of what a record holds."""
    unread = {row: record for row, record in records.singles.items() if record.fields is None}
    problems = {row: record.problems for row, record in unread.items()}
    rows: list[int] = []
    record_ids: list[str] = []
    versions: list[Version | None] = []
    cancellations: set[int] = set()
    parts = []
    unnamed: set[int] = set()
    for alike in chain.from_iterable(map(divide, lay_out(records, config))):
        if alike.source.document and takes_reference_for_id(alike, records):
            unnamed.update(alike.rows)
        read = normalize(alike, records, rulebook)
        rows += alike.rows
        record_ids += read.record_ids
        versions += read.versions
        parts.append(read.payloads)
        problems |= {alike.rows[place]: found for place, found in read.problems.items()}
        cancellations.update(alike.rows[place] for place in read.cancellations)
    rows += unread
    record_ids += [record.record_id or "" for record in unread.values()]
    versions += [None] * len(unread)
    for row, record in records.singles.items():
        if record.fields is not None and (too_large := size_problem(record.raw)):
            problems[row] = [*problems.get(row, ()), too_large]

    # Back into the batch's order, with a payload only where there is a live trade.
    in_order = list(range(len(records)))
    places: list[Any] = in_order.copy() if rows == in_order else list(map(dict(zip(rows, count())).get, in_order))
    record_ids, versions = list(map(record_ids.__getitem__, places)), list(map(versions.__getitem__, places))
    for row in (*problems, *cancellations):
        places[row] = None
    table = pa.concat_tables(parts) if parts else tables.PAYLOADS.empty_table()
    payloads = Payloads(table if places == in_order else table.take(pa.array(places, pa.int32())))

    digests = tables.content_digests(payloads.table)
    for row in problems:
        digests[row] = blake2b(records.raw(row), digest_size=16).digest()
    return Candidates(
        records, record_ids, digests, versions, payloads, problems, cancellations - problems.keys(), unnamed=unnamed
    )


def contract_values(record: RawRecord, source: Source) -> dict[str, Any]:
    """Gives, by contract field, the value that will be read."""
    return source.defaults | mapped(record, source.field_map).values
