"""Whether a row of the lake could have been accepted, where no digest is left to prove that it was."""

import re
from datetime import timedelta

from django.utils import timezone
from msgspec.structs import astuple

from bunkerflow.contract.events import CENTS, Channel, Event
from bunkerflow.contract.fields import Document, Payload
from ingestion import config
from ingestion.pipeline.normalize.rules import EARLIEST_ZONE
from ingestion.values import identity
from ingestion.values.codes import BadValue
from ingestion.values.vessels import imo_number
from landing.lake import layout

_PORT = re.compile(r"[A-Z]{2}[A-Z0-9]{3}")
_TEXT = re.compile(r"[^\x00-\x1f\x7f]+")
_CLOCK_ERROR = timedelta(hours=1)
_MOST_REVISIONS = 10**6


def is_sound(event: Event) -> bool:
    try:
        return (
            layout.is_coherent(event)
            and identity.source_name(event.source_system) == event.source_system
            and bool(_TEXT.fullmatch(event.source_record_id))
            and 0 < event.revision <= _MOST_REVISIONS
            and event.channel in set(Channel)
            and event.occurred_at_utc - _ahead(event) <= event.ingested_at_utc <= timezone.now() + _CLOCK_ERROR
            and (event.payload is None or _is_a_trade(event.payload))
        )
    except (BadValue, OverflowError):
        return False


def _ahead(event: Event) -> timedelta:
    return _CLOCK_ERROR + (EARLIEST_ZONE if event.payload and event.payload.document else timedelta())


def _is_a_trade(trade: Payload) -> bool:
    """A value may be absent only where `is_coherent` has allowed it."""
    rules, quantity, price = config.current().rules, trade.quantity_mt, trade.price_usd_per_mt
    tonnes = abs(quantity) if quantity and trade.document == Document.INVOICE else quantity
    return (
        (tonnes is None or 0 < tonnes <= rules.max_quantity_mt)
        and (price is None or 0 < price <= rules.max_price_usd_per_mt)
        and trade.total_usd == (quantity and price and (quantity * price).quantize(CENTS))
        and trade.traded_at_utc.date() >= rules.earliest_trade_date
        and (quantity is None or trade.product in rules.grades)
        and (trade.vessel_imo is None or imo_number(trade.vessel_imo) == trade.vessel_imo)
        and (trade.port is None or bool(_PORT.fullmatch(trade.port)))
        and all(_TEXT.fullmatch(each) for each in astuple(trade) if isinstance(each, str))
    )
