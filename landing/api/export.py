"""Current trades as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from landing.models import LandedEvent

_COLUMNS = {
    "eventId": "event_id",
    "sourceSystem": "source_system",
    "sourceRecordId": "source_record_id",
    "revision": "revision",
    "channel": "channel",
    "tradeReference": "trade_reference",
    "vesselImo": "vessel_imo",
    "port": "port",
    "product": "product",
    "quantityMt": "quantity_mt",
    "priceUsdPerMt": "price_usd_per_mt",
    "totalUsd": "total_usd",
    "counterparty": "counterparty",
    "tradedAtUtc": "traded_at_utc",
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
    rows = chain([tuple(_COLUMNS)], trades.values_list(*_COLUMNS.values()).iterator(_ROWS_PER_CHUNK))
    while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in chunk)
        yield text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe makes a spreadsheet show a sender's text instead of running it.
    return f"'{value}" if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA) else value
