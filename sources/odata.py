"""The simulated ERP's other interface: an OData-style feed of changes, in pages, behind an OAuth token."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from typing import Any
from urllib.parse import quote, urlencode

from django.core import signing
from django.http import HttpRequest, HttpResponse

from sources.apps import CLIENT_ID, CLIENT_SECRET
from sources.feeds import with_comma
from sources.trades import Trade, generate
from sources.views import json_reply, simulated

_LINES = 24
_AMENDED, _CANCELLED = (3, 10, 17), (6, 14)
_PAGE_SIZE = 10
_FIRST_CHANGE = datetime(2026, 8, 10, 6, tzinfo=UTC)
_BETWEEN_CHANGES = timedelta(minutes=20)
_TOKEN_SECONDS = 60
_FILTER = re.compile(r"LastModified (?P<operator>ge|gt) (?P<time>\S+(?:Z|[-+]\d\d:\d\d))")

_signer = signing.TimestampSigner(key=CLIENT_SECRET)


@simulated("POST")
def token(request: HttpRequest) -> HttpResponse:
    if request.POST.get("grant_type") != "client_credentials":
        return json_reply({"error": "unsupported_grant_type"}, 400)
    if (request.POST.get("client_id"), request.POST.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
        return json_reply({"error": "invalid_client"}, 401)
    return json_reply({"access_token": _signer.sign(CLIENT_ID), "token_type": "Bearer", "expires_in": _TOKEN_SECONDS})


@simulated("GET")
def trades(request: HttpRequest) -> HttpResponse:
    try:
        _signer.unsign(request.headers.get("Authorization", "").removeprefix("Bearer "), _TOKEN_SECONDS)
    except signing.BadSignature:
        return _error(401, "The bearer token is missing, wrong or expired. Get one from /mock-sources/erp/oauth/token.")
    try:
        rows = _matching(request.GET.get("$filter", ""))
        after = urlsafe_b64decode(request.GET.get("$skiptoken", "")).decode()
    except ValueError:
        return _error(400, "The one $filter is like 'LastModified ge 2026-08-10T06:00:00Z'. Use next links unchanged.")

    rows = [row for row in rows if row["LastModified"] > after]
    body: dict[str, Any] = {"value": rows[:_PAGE_SIZE]}
    if len(rows) > _PAGE_SIZE:
        query = request.GET.dict() | {"$skiptoken": urlsafe_b64encode(body["value"][-1]["LastModified"].encode())}
        body["@odata.nextLink"] = request.build_absolute_uri(f"?{urlencode(query, safe='$', quote_via=quote)}")
    return json_reply(body)


def standing() -> Iterator[tuple[str, Trade]]:
    """Yields each line that is not cancelled, as last amended, with its document's number."""
    for trade in islice(generate("erp odata", 0), _LINES):
        if trade.number not in _CANCELLED:
            yield _row(trade)["DocumentNo"], _amended(trade) if trade.number in _AMENDED else trade


def _amended(trade: Trade) -> Trade:
    return replace(trade, tonnes=trade.tonnes + 25)


def _matching(condition: str) -> list[dict[str, Any]]:
    if not condition:
        return _changes()
    if not (parts := _FILTER.fullmatch(condition)):
        raise ValueError(condition)
    bound = datetime.fromisoformat(parts["time"])
    times = ((row, datetime.fromisoformat(row["LastModified"])) for row in _changes())
    return [row for row, time in times if time > bound or (time == bound and parts["operator"] == "ge")]


@cache
def _changes() -> list[dict[str, Any]]:
    """Oldest first. A line's amendment or cancellation follows its booking."""
    rows = []
    for trade in islice(generate("erp odata", 0), _LINES):
        rows.append(_row(trade))
        if trade.number in _AMENDED:
            rows.append(_row(_amended(trade)))
        if trade.number in _CANCELLED:
            rows.append(_row(trade) | {"DocStatus": "Storniert"})
    return [
        row | {"LastModified": f"{_FIRST_CHANGE + place * _BETWEEN_CHANGES:%Y-%m-%dT%H:%M:%SZ}"}
        for place, row in enumerate(rows)
    ]


def _row(trade: Trade) -> dict[str, Any]:
    document, line = divmod(trade.number - 1, 2)
    return {
        "DocumentNo": f"{4500 + document:010d}",
        "LineNo": (line + 1) * 10,
        "Vessel": {"Imo": trade.imo},
        "Hafen": trade.port,
        "Material": trade.grade,
        "Menge": with_comma(trade.tonnes),
        "Einheit": "TO",
        "Preis": with_comma(trade.price),
        "Lieferant": trade.supplier,
        "Belegdatum": f"/Date({trade.traded_at.timestamp() * 1000:.0f})/",
        "DocStatus": "Gebucht",
    }


def _error(status: int, message: str) -> HttpResponse:
    return json_reply({"error": {"code": str(status), "message": message}}, status)
