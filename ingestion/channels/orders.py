"""The trade in a completed order."""

from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.records import RawRecord

SOURCE = "orders"


def accept_trade(workflow_id: str, fields: dict[str, Any]) -> None:
    """The trade, or its dead letter, commits with the completion. No crash can leave one without the other."""
    origin = f"workflow {workflow_id}"
    ingest([RawRecord(SOURCE, fields, jsontext.dumps(fields), origin, workflow_id)], Channel.API, origin)
