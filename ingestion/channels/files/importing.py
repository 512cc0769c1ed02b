"""One import, from a file's bytes to its report."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import asdict
from itertools import chain
from typing import IO

import structlog
from django.db import transaction

from bunkerflow import tracing
from bunkerflow.audit import trail
from bunkerflow.contract.events import Channel
from ingestion import config
from ingestion.channels.files import new_source, opening
from ingestion.channels.files.mapping import saving
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import Reading, Skipped, batches
from ingestion.channels.files.report import Report
from ingestion.models import Import
from ingestion.pipeline import declared, imports
from ingestion.pipeline.accept import accept, counting_failures, rulebook
from ingestion.pipeline.batches import Candidates, Records
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.preview.causes import printable
from ingestion.pipeline.preview.dry_run import Preview
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.results import Results
from ingestion.values.text import MAX_LENGTH

log = structlog.get_logger(__name__)

_BATCH_RECORDS = 8_000
_BATCH_BYTES = 8 * 1024 * 1024

Progress = Callable[[Report, float], None]
"""Called after each batch, with the share of the file that is done."""
Prepared = tuple[Candidates, Skipped, int]
"""A batch, the rows that were passed over so far, and how many of the file's bytes have been read."""
Ahead = Callable[[Iterator[Prepared]], AbstractContextManager[Iterator[Prepared]]]
"""May have the next batches prepared while one is stored. Preparing needs no database."""


@tracing.span("import file")
def import_file(
    file: IO[bytes],
    name: str,
    source: str,
    options: Options,
    progress: Progress | None = None,
    guard: Callable[[], AbstractContextManager[None]] = nullcontext,
    by: str = trail.COMMAND_LINE,
    ahead: Ahead = nullcontext,
) -> Report:
    """`file` must be seekable, and `source` a checked name. The format is told from the content, never the name.

    Raises `FileRefused` before anything is stored. Each batch commits by itself, with a receipt for its rows, so an
    import that is cut short can simply be run again. `guard` is entered around each batch's commit and its call of
    `progress`, so that a caller can keep an interruption from coming between the two.
    """
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]  # it has readinto
    size = file.seek(0, os.SEEK_END)
    name = printable(name[:MAX_LENGTH])

    def read() -> tuple[Reading, Iterator[Records]]:
        reading, records = opening.open_file(file, name, source, digest, options)
        return reading, batches(records, _BATCH_RECORDS, _BATCH_BYTES)

    if not options.new_source:
        new_source.check(source, digest, lambda: read()[1])
    reading, stream = read()
    if options.mapping is not None:
        saving.check(reading, lambda: read()[1])
    preview = None
    if options.dry_run:
        preview = Preview(source, Channel.FILE, reread=options.reread, place=reading.place, settings=reading.source)
    report = Report(reading, preview)

    def note(results: Results, bytes_read: int) -> None:
        report.add(results)
        if progress:
            expected = reading.expected_records
            progress(report, report.records / expected if expected else bytes_read / size)

    if preview:
        with closing(preview):
            for records in stream:
                note(preview.add(records), file.tell())
    else:
        with transaction.atomic():  # its start is an act too, since it may never reach its end
            run = imports.begin(Import.Kind.FILE, source, name, by, digest)
            said = {"sourceSystem": source, "file": name, "sha256": digest, "bytes": size}
            saved = reading.mapping if options.mapping is None else saving.save(reading, by)
            stated = asdict(options) | {"mapping": saved and saved.pk, "warnings": reading.warnings}
            chosen = {option: value for option, value in stated.items() if value}
            trail.record(by, "begin import", str(run), after=said | chosen)
        with _candidates(stream, reading, file, ahead) as prepared:
            for batch, bytes_read in prepared:
                with guard():
                    with counting_failures(Channel.FILE, len(batch)):
                        results = accept(batch, Channel.FILE, f"file {name}", reread=options.reread, import_id=run.pk)
                    note(results, bytes_read)
        imports.finish(run.pk)
        skipped = sum(reading.skipped.counts.values())
        log.info("imported", source=source, file=name, **report.counts.to_json(), skipped=skipped)
    return report


@contextmanager
def _candidates(
    stream: Iterator[Records], reading: Reading, file: IO[bytes], ahead: Ahead
) -> Iterator[Iterator[tuple[Candidates, int]]]:
    """Gives each batch, ready to be accepted, with the number of bytes read so far."""
    rules, repeats = rulebook(), RepeatedIds()
    has_documents = bool(reading.source.document)  # whose ids only the database can settle

    def prepared() -> Iterator[Prepared]:
        for records in chain(stream, [Records([])]):  # rows may be passed over after the last record
            batch = prepare(records, config.current(), rules)
            if not has_documents:
                repeats.flag(batch)
            yield batch, reading.skipped, file.tell()

    def settled(batches: Iterator[Prepared]) -> Iterator[tuple[Candidates, int]]:
        for batch, reading.skipped, bytes_read in batches:
            if batch and has_documents:
                declared.identify(batch, config.current(), rulebook)
                repeats.flag(batch)
            if batch:
                yield batch, bytes_read

    with closing(repeats), ahead(prepared()) as received:
        yield settled(received)
