from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from bunkerflow.contract import tables
from bunkerflow.contract.events import Channel, Event
from bunkerflow.contract.fields import Payload
from bunkerflow.database import arrow
from landing.models import LandedEvent

AMOUNTS = ["0.001", "0.01", "1", "9999.99", "10000", "10000.01", "1000000", "-12.5", "-98765432.1", "99999999"]
TEXTS = ["Ærø", 'a"b\\c', "NULL", "\\N", "=1+1", "日本"]


def event(number):
    amount, text = Decimal(AMOUNTS[number % len(AMOUNTS)]), TEXTS[number % len(TEXTS)]
    at = datetime(1999, 12, 31, 23, 59, 59, tzinfo=UTC) + timedelta(seconds=number / 2)
    total = (amount * 99_999).quantize(Decimal("0.01"))
    payload = Payload(text, "9074729", "SGSIN", "VLSFO", amount, amount / 10, text, at, total)
    return Event.of("desk", f"{text} {number}", 1 + number % 3, payload if number % 7 else None, Channel.API, at)


@pytest.mark.parametrize("count", [3, 300])
def test_a_table_is_stored_as_the_orm_would_store_it(db, count):
    events = [event(number) for number in range(count)]

    arrow.insert(LandedEvent, tables.of(events), landing_id=1)

    assert {row.to_event() for row in LandedEvent.objects.all()} == set(events)
    for each in events[:16]:
        assert LandedEvent.objects.filter(pk=each.event_id, occurred_at_utc=each.occurred_at_utc).exists()
