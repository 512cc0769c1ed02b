"""Refuses a file under a mistyped source name, which would count each of its trades twice."""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec.structs import replace

from ingestion import config
from ingestion.channels.files.reading import FileRefused
from ingestion.models import Receipt, Revision
from ingestion.monitoring import totals
from ingestion.pipeline.accept import candidates
from ingestion.pipeline.batches import Records

_RECORDS_READ_AS_EACH_SOURCE = 200


def stream_of(source: str, digest: str) -> str:
    """Names a file's bytes as read for a source, in its rows' receipts."""
    return f"file {source} {digest}"


def check(source: str, digest: str, read: Callable[[], Iterator[Records]]) -> None:
    """Raises `FileRefused` if the source is new, and another has this file or any trade in it.

    `read` starts a pass over the file, in batches. The store is only ever probed by key.
    """
    configured, known = config.current().sources, totals.last_success()
    if source in configured or source in known or not known:
        return
    if other := other_owner(source, digest):
        raise _refusal(source, other, "this very file")
    for number, batch in enumerate(read()):
        # A mistyped name also loses the right one's settings, under which ids and values may read otherwise.
        others = [other for other in configured if other in known] if number == 0 else []
        sample = list(islice(batch, _RECORDS_READ_AS_EACH_SOURCE))
        reread = [replace(record, source=other, dialect=None) for other in others for record in sample]
        if found := _stored_already(Records([*batch.pieces.values(), *reread])):
            owner, record_id = found
            raise _refusal(source, owner, f"trades of this file, such as {record_id}")


def other_owner(source: str, digest: str) -> str | None:
    """Names another source that has imported the file with this digest."""
    for other in sorted(totals.last_success().keys() - {source}):
        stream = stream_of(other, digest)  # a sheet's or a member's stream goes on after a space
        if Receipt.objects.filter(stream__range=(stream, f"{stream}!")).exists():
            return other
    return None


def _stored_already(records: Records) -> tuple[str, str] | None:
    """The source and id of a revision that has the id and the content of one of the records."""
    batch = candidates(records)
    trades = {
        trade
        for row, trade in enumerate(zip(batch.record_ids, batch.digests, strict=True))
        if row not in batch.problems and row not in batch.cancellations
    }
    revisions = Revision.objects.filter(record_id__among={record_id for record_id, _ in trades})
    rows = revisions.values_list("source", "record_id", "digest")
    return min(((source, id) for source, id, digest in rows if (id, bytes(digest)) in trades), default=None)


def _refusal(source: str, owner: str, what: str) -> FileRefused:
    message = (
        f"The source {source} is new, and the source {owner} already has {what}. Under both, they would count twice. "
        f"If you meant {owner}, say so. If {source} is truly another source, confirm that it is new: with "
        "--new-source, newSource=true or the upload page's box."
    )
    return FileRefused("new_source", message)
