"""Current trades as CSV."""

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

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


def csv_response(trades: QuerySet[LandedEvent]) -> StreamingHttpResponse:
    columns = _COLUMNS
    if config.current().documents or trades.filter(schema_version__gt=SCHEMA_VERSION).exists():
        columns = _COLUMNS | {field.name: field.column for field in OPTIONAL}
    rows = trades.values_list(*columns.values()).iterator(_ROWS_AT_A_TIME)
    return downloads.csv_file(downloads.Table("trades", list(columns), rows))
