"""Records fetched from a source's HTTP API on a schedule."""

from contextlib import closing
from functools import partial
from itertools import islice

import requests
import structlog

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.messaging import leases
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.roles import Job
from ingestion import config, totals
from ingestion.config.pull import Pull
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.prepare import raw_record
from ingestion.pipeline.records import Counts
from ingestion.pipeline.sightings import Sightings

log = structlog.get_logger(__name__)

_BATCH_SIZE = 2000
_TIMEOUT_SECONDS = 30


def pull(source: str, settings: Pull) -> Counts:
    """One run. Raises `Outage` if it could not finish; what it had stored by then stays."""
    with leases.hold(f"pull {source}") as lease, closing(Sightings()) as sightings:
        if lease is None:
            raise Outage(f"Another process is pulling {source}.")
        counts, origin = Counts(), f"pull of {settings.url.host}"
        try:
            response = requests.get(str(settings.url), timeout=_TIMEOUT_SECONDS)
            response.raise_for_status()
            records = (raw_record(source, each, origin) for each in jsontext.parse_array(response.content))
            while batch := list(islice(records, _BATCH_SIZE)):
                counts.add(ingest(batch, Channel.BATCH, origin, sightings=sightings))
        except requests.RequestException as error:
            raise Outage(f"The {origin} failed ({type(error).__name__}).") from error
        except jsontext.JsonError as error:
            raise Outage(f"The {origin} did not get a list of records. {error}") from error
        totals.note_heard_from(source, Channel.BATCH)
    log.info("pulled", source=source, **counts.to_json())
    return counts


def jobs() -> list[Job]:
    return [
        Job(f"pull {name}", partial(pull, name, source.pull), source.pull.every_seconds)
        for name, source in config.current().sources.items()
        if source.pull
    ]
