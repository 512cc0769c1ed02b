"""Making dead letters, and finding them again."""

import json

from bunkerflow.contract.events import Channel
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.parsing import parse_record
from ingestion.pipeline.repeated_ids import RepeatedIds


def deliver(*records, source="erp", channel=Channel.BATCH):
    """One pull run, or the like, of records given as dicts or as bytes. Returns each one's outcome or error code."""
    raws = [record if isinstance(record, bytes) else json.dumps(record).encode() for record in records]
    sightings = RepeatedIds()
    results = ingest([parse_record(source, raw, "a test") for raw in raws], channel, "a test", repeats=sightings)
    sightings.close()
    return [result.code or result.outcome.value for result in results]


def letters(api, **query):
    """Oldest first."""
    return api.all("/dead-letters", **query)[::-1]


def replay(api, letter=None, **body):
    """Replays the letter, or else the one that is open."""
    if letter is None:
        (letter,) = letters(api, state="open")
    return api.post(f"/dead-letters/{letter['id']}/replay", body)


def current(api, field="quantityMt"):
    """By record id, a value of each current trade."""
    return {item["sourceRecordId"]: item["payload"][field] for item in api.all("/trades")}
