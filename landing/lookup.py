"""Tells the pipeline what the revisions that have landed say."""

from collections.abc import Collection, Sequence

from ingestion.pipeline.stored import Values
from landing.models import LandedEvent


def payload_values(event_ids: Collection[str], fields: Sequence[str]) -> dict[str, Values]:
    rows = LandedEvent.objects.filter(event_id__among=event_ids).values_list("event_id", *fields)
    return {str(event_id): tuple(values) for event_id, *values in rows}
