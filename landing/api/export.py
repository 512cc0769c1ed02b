"""Current trades as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from bunkerflow.contract.events import SCHEMA_VERSION
from bunkerflow.contract.fields import OPTIONAL, REQUIRED
from ingestion import config
from landing.models import LandedEvent

# As the first release had them: the total follows the price. A document's fields come after all of these.
_TRADE = sorted(REQUIRED, key=lambda field: field.name in ("counterparty", "tradedAtUtc"))
_COLUMNS = {
    "eventId": "event_id",
    "sourceSystem": "source_system",
    "sourceRecordId": "source_record_id",
    "revision": "revision",
    "channel": "channel",
    **{field.name: field.column for field in _TRADE},
    "ingestedAtUtc": "ingested_at_utc",
}
_ROWS_PER_CHUNK = 2000
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def csv_response(trades: QuerySet[LandedEvent]) -> StreamingHttpResponse:
    chunks = _chunks(trades)
    # Running the query now lets a database failure be a 503 instead of a file that ends early.
    content = chain([next(chunks)], chunks)
    headers = {"Content-Disposition": 'attachment; filename="trades.csv"'}
    return StreamingHttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)


def _chunks(trades: QuerySet[LandedEvent]) -> Iterator[str]:
    columns = _COLUMNS
    if config.current().documents or trades.filter(schema_version__gt=SCHEMA_VERSION).exists():
        columns = _COLUMNS | {field.name: field.column for field in OPTIONAL}
    rows = chain([tuple(columns)], trades.values_list(*columns.values()).iterator(_ROWS_PER_CHUNK))
    while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in chunk)
        yield text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe makes a spreadsheet show a sender's text instead of running it.
    return f"'{value}" if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA) else value
