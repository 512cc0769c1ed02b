"""Trades as a table to download."""

from django.db.models import QuerySet

from bunkerflow.contract.events import SCHEMA_VERSION
from bunkerflow.contract.fields import OPTIONAL, REQUIRED
from bunkerflow.web import downloads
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
_ROWS_AT_A_TIME = 2000


def table(trades: QuerySet[LandedEvent], name: str = "trades") -> downloads.Table:
    columns = _COLUMNS
    if config.current().documents or trades.filter(schema_version__gt=SCHEMA_VERSION).exists():
        columns = _COLUMNS | {field.name: field.column for field in OPTIONAL}
    rows = trades.values_list(*columns.values()).iterator(_ROWS_AT_A_TIME)
    return downloads.Table(name, list(columns), ((str(id), *rest) for id, *rest in rows))
