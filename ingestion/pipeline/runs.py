"""Many batches from one place, such as a file, as one run."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from bunkerflow.contract.events import Channel
from ingestion.pipeline.accept import accept, counting_failures, preparer
from ingestion.pipeline.records import Candidate, RawRecord, Result
from ingestion.pipeline.sightings import Sightings


def ingest_all(
    batches: Iterable[Sequence[RawRecord]], channel: Channel, origin: str, *, reread: bool
) -> Iterator[list[Result]]:
    """Each batch's results, once they are committed."""
    with closing(Sightings()) as sightings:
        for batch in _prepared(batches, channel):
            sightings.flag_repeats(batch)
            with counting_failures(channel, len(batch)):
                results = accept(batch, channel, origin, reread=reread)
            yield results


def _prepared(batches: Iterable[Sequence[RawRecord]], channel: Channel) -> Iterator[list[Candidate]]:
    """One batch ahead, in a thread that works while the caller waits for the database."""
    with ThreadPoolExecutor(1, "prepare") as thread:
        ahead: Future[list[Candidate]] | None = None
        for batch in batches:
            with counting_failures(channel, len(batch)):
                ahead, ready = thread.submit(preparer(), batch), ahead
            if ready:
                yield ready.result()
        if ahead:
            yield ahead.result()
