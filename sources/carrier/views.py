"""Bookings and payments follow the same rules, which docs/orders.md asks of any carrier."""

import json
import re
import time
from decimal import Decimal, InvalidOperation
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from sources.carrier.models import Entry
from sources.views import json_reply, simulated

CREDIT_LIMIT_USD = 100_000_000

_KEY = re.compile(r"[A-Za-z0-9._-]{1,200}")
_LISTED = 500
_REFERENCES = {"bookings": ("trackingNumber", "BRG"), "payments": ("paymentId", "PAY")}


@simulated("GET", "POST")
def entries(request: HttpRequest, book: str) -> HttpResponse:
    if request.method == "GET":
        newest = Entry.objects.filter(book=book).order_by("-id")[:_LISTED]
        return json_reply([_to_json(entry) for entry in newest])
    key, mode = request.headers.get("Idempotency-Key", ""), request.headers.get("X-Simulation-Mode", "Healthy")
    try:
        order = json.loads(request.body)
        declined = book == "payments" and Decimal(order["amount"]) > CREDIT_LIMIT_USD
    except (ValueError, LookupError, TypeError, RecursionError, InvalidOperation):
        return _error(400, "send JSON, with an amount for a payment")
    if not _KEY.fullmatch(key):
        return _error(400, "send an Idempotency-Key")
    if declined:
        return _error(402, "the amount is above the credit limit")
    with transaction.atomic():
        entry, _ = Entry.objects.select_for_update().get_or_create(book=book, key=key)
        entry.calls += 1
        reply = _staged_failure(entry, mode) or _confirm(entry, json.dumps(order, sort_keys=True))
        entry.save()
    if mode == "Timeout":  # the hard case: the barge is booked, and the caller never hears of it
        time.sleep(float(settings.BUNKERFLOW_CARRIER_TIMEOUT) + 1)
    return reply


@simulated("DELETE")
def cancel(request: HttpRequest, book: str, key: str) -> HttpResponse:
    """An unknown key is cancelled too, so that a request which is still on its way will be refused."""
    if not _KEY.fullmatch(key):
        return _error(400, "that is no idempotency key")
    entry, _ = Entry.objects.update_or_create(book=book, key=key, defaults={"state": Entry.State.CANCELLED})
    return json_reply(_to_json(entry))


def _staged_failure(entry: Entry, mode: str) -> HttpResponse | None:
    if mode == "AlwaysFail500":
        return _error(500, "the booking system is down")
    if mode == "RateLimited429":
        reply = _error(429, "too many requests")
        reply["Retry-After"] = "1"
        return reply
    if mode == "FailTwiceThenSucceed" and entry.staged_failures < 2:
        entry.staged_failures += 1
        return _error(503, "try again")
    return None


def _confirm(entry: Entry, order: str) -> HttpResponse:
    if entry.state == Entry.State.CANCELLED:
        return _error(410, "this key was cancelled")
    if entry.request not in ("", order):
        return _error(422, "this key was used for another request")
    entry.state, entry.request = Entry.State.CONFIRMED, order
    return json_reply(_to_json(entry))


def _to_json(entry: Entry) -> dict[str, Any]:
    name, prefix = _REFERENCES[entry.book]
    reference = f"{prefix}-{sha256(entry.key.encode()).hexdigest()[:12].upper()}"
    return {
        "key": entry.key,
        name: reference if entry.request else None,
        "state": entry.state,
        "calls": entry.calls,
        "request": json.loads(entry.request or "null"),
    }


def _error(status: int, message: str) -> HttpResponse:
    return json_reply({"error": message}, status)
