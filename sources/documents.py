"""How the desk writes a stem's sale, the port its delivery note, and the ERP its invoices."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse

from sources.feeds import with_comma
from sources.stems import Stem, all_stems
from sources.views import json_reply, simulated

Record = dict[str, Any]

# Its delivery note has no reference, and a date that is a month out, so only a person can match it.
_MISDATED_STEM = 11


@simulated("GET")
def feed(request: HttpRequest, spell: Callable[[Stem], Iterator[Record]]) -> HttpResponse:
    return json_reply([record for stem in all_stems() for record in spell(stem)])


def sales(stem: Stem) -> Iterator[Record]:
    yield {
        "sourceRecordId": f"SALE-{stem.number}",
        "tradeReference": stem.sale_reference,
        "side": "sell",
        "vesselImo": stem.purchase.imo,
        "port": stem.purchase.port,
        "product": stem.purchase.grade,
        "quantityMt": stem.purchase.tonnes,
        "priceUsdPerMt": stem.sale_price,
        "customer": stem.customer,
        "tradedAtUtc": stem.purchase.traded_at.isoformat(),
        "eta": stem.delivered_on.isoformat(),
    }


def delivery_notes(stem: Stem) -> Iterator[Record]:
    note = {
        "bdnNo": stem.bdn_number,
        "tradeRef": stem.purchase_reference,
        "imo": stem.purchase.imo,
        "locode": stem.purchase.port,
        "grade": stem.purchase.grade,
        "qty": stem.delivered,
        "sulphur": stem.sulphur,
        "deliveredAt": stem.delivered_on.isoformat(),
    }
    if stem.number == _MISDATED_STEM:
        note |= {"tradeRef": "", "deliveredAt": (stem.delivered_on + timedelta(days=31)).isoformat()}
    if stem.has_delivery_note:
        yield note


def invoice_lines(stem: Stem) -> Iterator[Record]:
    head = {"line": 1, "document_type": "invoice", "trade_date": (stem.delivered_on + timedelta(days=4)).isoformat()}
    bought = head | {
        "invoice_no": f"PI-{7000 + stem.number}",
        "direction": "purchase",
        "deal_id": stem.purchase_reference,
        "counterparty": stem.purchase.supplier,
    }
    yield bought | _fuel(stem, stem.billed, stem.billed_price)
    if stem.barging_usd:
        yield bought | {"line": 2, "fuel_grade": "barging", "net_amount": with_comma(stem.barging_usd)}
    if stem.credited:
        credit = {"invoice_no": f"PC-{7000 + stem.number}", "document_type": "credit note"}
        yield bought | credit | _fuel(stem, stem.credited, stem.billed_price)
    if stem.is_customer_billed:
        sold = {
            "invoice_no": f"SI-{9000 + stem.number}",
            "direction": "sale",
            "deal_id": stem.sale_reference,
            "counterparty": stem.customer,
        }
        yield head | sold | _fuel(stem, stem.delivered, stem.sale_price)


def _fuel(stem: Stem, tonnes: Decimal, price: Decimal) -> Record:
    return {
        "imo_number": stem.purchase.imo,
        "port_code": stem.purchase.port.lower(),
        "fuel_grade": stem.purchase.grade.lower(),
        "volume_mt": with_comma(tonnes),
        "unit_price": with_comma(price),
    }
