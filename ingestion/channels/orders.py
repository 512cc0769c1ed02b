"""The trade in a completed order."""

from contextlib import suppress
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from ingestion import config
from ingestion.pipeline.accept import candidates, ingest
from ingestion.pipeline.records import RawRecord
from ingestion.values.codes import BadValue

SOURCE = "orders"


def accept_trade(workflow_id: str, fields: dict[str, Any]) -> None:
    """The trade, or its dead letter, commits with the completion. No crash can leave one without the other."""
    origin = f"workflow {workflow_id}"
    ingest([RawRecord(SOURCE, fields, jsontext.dumps(fields), origin, workflow_id)], Channel.API, origin)


def differences(fields: dict[str, Any], port: str, grade: str) -> dict[str, str]:
    """The trade's port and grade, as they would be ingested, where they are not the stock's.

    A name that is no port or no grade says nothing, and nor does a trade that would be rejected.
    """
    trade = candidates([RawRecord(SOURCE, fields, jsontext.dumps(fields), record_id="order")])[0].payload
    if trade is None:
        return {}
    rules, differing = config.current().rules, {}
    with suppress(BadValue):
        if config.port_list().code(port, rules.extra_ports) != trade.port:
            differing["port"] = str(trade.port)
    with suppress(BadValue):
        if rules.grade_list.grade(grade) != trade.product:
            differing["product"] = str(trade.product)
    return differing
