"""The carrier's circuit breaker. It lives in the database and goes by its clock, so all processes share it."""

import math
from datetime import timedelta

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from bunkerflow.orders.errors import Unavailable
from bunkerflow.orders.models import Breaker

OPENS_AFTER_FAILURES = 5
OPEN_FOR = timedelta(seconds=10)
_NAME = "carrier"


class CircuitOpen(Unavailable):
    def __init__(self, seconds: int) -> None:
        message = f"The carrier has failed {OPENS_AFTER_FAILURES} times in a row, and is left alone for {seconds} s."
        super().__init__("circuit_open", message, seconds)


def is_tripped() -> bool:
    """True from the failure that opens the breaker until a call succeeds."""
    return _tripped().exists()


def refuse_while_open() -> None:
    if times := _tripped().filter(open_until__gt=Now()).values_list("open_until", Now()).first():
        until, now = times
        raise CircuitOpen(max(1, math.ceil((until - now).total_seconds())))


def admit() -> None:
    """Lets a call through, or raises `CircuitOpen`. Once the time is up, one caller passes as a trial."""
    if is_tripped() and not _tripped().filter(open_until__lte=Now()).update(open_until=Now() + OPEN_FOR):
        refuse_while_open()


def note_answer() -> None:
    Breaker.objects.filter(name=_NAME, failures__gt=0).update(failures=0)


def note_failure() -> None:
    Breaker.objects.bulk_create([Breaker(name=_NAME)], ignore_conflicts=True)
    Breaker.objects.filter(name=_NAME).update(failures=F("failures") + 1, open_until=Now() + OPEN_FOR)


def _tripped() -> QuerySet[Breaker]:
    return Breaker.objects.filter(name=_NAME, failures__gte=OPENS_AFTER_FAILURES)
