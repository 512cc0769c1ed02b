"""Orders, delivery notes and invoices, from a record to its event."""

from decimal import Decimal

import pytest

from bunkerflow.contract import jsontext, tables
from bunkerflow.contract.events import Channel, content_digest
from ingestion.pipeline.accept import candidates, ingest
from ingestion.pipeline.parsing import parse_record
from landing.bus.reading import read_event
from landing.models import LandedEvent
from tests.support.letters import replay

SOURCES = """
[sources.desk]
document = "order"
[sources.barge]
document = "delivery"
[sources.erp]
document = "invoice"
credit_types = ["G2"]
fees = ["BARGING"]
"""
FUEL = {"sourceRecordId": "1", "imo": "9074729", "port": "SGSIN", "product": "VLSFO", "quantity": "1000"}
PRICED = FUEL | {"tradeRef": "ST-1", "side": "B", "price": "600", "supplier": "Skagen", "tradeDate": "2026-07-28"}
USUAL = {"desk": PRICED, "erp": PRICED, "barge": FUEL | {"deliveryDate": "2026-08-08"}, "plain": PRICED}
NO_FUEL = dict.fromkeys(["imo", "port", "product", "quantity", "price"])
EUROS = {"currency": "EUR", "fxRateToUsd": "1.1"}
READ = [
    ("desk", {}, {"document": "order", "side": "buy", "deliveryDate": None, "amountUsd": None}),
    ("desk", {"side": "Sale", "customer": "Nordic"}, {"side": "sell", "counterparty": "Nordic"}),
    ("desk", {"buyer": "Our firm"}, {"counterparty": "Skagen"}),
    ("desk", {"eta": "2027-03-01T01:00:00+08:00"}, {"deliveryDate": "2027-03-01"}),
    ("desk", {"eta": "TBA", "bdn": "n/a"}, {"deliveryDate": None, "bdnNumber": None}),
    ("desk", {"quantity": "500-600"}, {"quantityMt": "550", "quantityMinMt": "500", "quantityMaxMt": "600"}),
    ("desk", {"quantity": "500000 \u2013 600000 kg"}, {"quantityMt": "550", "quantityMinMt": "500"}),
    ("desk", {"quantity": None, "quantityMinMt": 80, "quantityMaxMt": 85}, {"quantityMt": "82.5"}),
    ("desk", EUROS, {"priceUsdPerMt": "660", "priceCurrency": "EUR", "priceInCurrency": "600"}),
    ("desk", EUROS | {"currency": "USD"}, {"priceCurrency": None, "priceInCurrency": None}),
    ("barge", {}, {"tradedAtUtc": "2026-08-08T00:00:00+00:00", "side": None, "totalUsd": None}),
    ("barge", {"deliveryDate": None, "timestamp": "2026-08-08T02:00+08:00"}, {"deliveryDate": "2026-08-08"}),
    ("barge", {"price": "0", "Billed in": "EUR", "supplier": "-"}, {"priceUsdPerMt": None, "counterparty": None}),
    ("barge", {"product": "RMG 380", "sulphur": "0,10 %"}, {"product": "ULSFO", "sulphurPercent": "0.1"}),
    ("barge", {"product": "IFO 380", "sulphur": 0.5}, {"product": "VLSFO"}),
    ("barge", {"product": "RMG 380", "sulfur": "0.51"}, {"product": "HSFO"}),
    ("barge", {"sulphur": "0.53"}, {"product": "VLSFO"}),
    ("erp", {}, {"amountUsd": "600000"}),
    ("erp", EUROS | {"amount": "1,000.50"}, {"amountUsd": "1100.55", "totalUsd": "660000"}),
    ("erp", EUROS | {"amountUsd": "660000"}, {"amountUsd": "660000", "totalUsd": "660000"}),
    ("erp", EUROS | {"price": None, "priceUsdPerMt": "600", "amountUsd": "600000"}, {"amountUsd": "660000"}),
    ("erp", {"price": "600 EUR", "fxRateToUsd": "1.1", "amount": "100"}, {"amountUsd": "110"}),
    ("erp", NO_FUEL | {"amount": 1500}, {"amountUsd": "1500", "quantityMt": None, "vesselImo": None}),
    ("erp", {"quantity": "0", "amount": "1500", "product": "Wharfage"}, {"quantityMt": None, "product": "WHARFAGE"}),
    ("erp", {"product": "Barging", "price": "3.5", "unit": "EA"}, {"amountUsd": "3500", "quantityMt": None}),
    ("erp", {"quantity": -10, "Gross amount": "-7200"}, {"quantityMt": "-10", "amountUsd": "-6000"}),
    ("erp", {"amount": "(5,000.00)", "price": "5", "Text": "Credit note"}, {"amountUsd": "-5000"}),
    ("erp", {"documentType": "g2"}, {"quantityMt": "1000", "amountUsd": "-600000"}),
    ("erp", {"documentType": "Credit Memo", "quantity": "-1", "amount": "600-"}, {"amountUsd": "-600"}),
]
REJECTED = [
    ("desk", {"side": "both"}, "side:unknown_side"),
    ("desk", {"side": None}, "side:required"),
    ("desk", {"side": "sell"}, "counterparty:required"),
    ("desk", {"sourceRecordId": None}, "sourceRecordId:required"),
    ("desk", {"quantity": "600-500"}, "quantityMt:out_of_range"),
    ("desk", {"quantity": "-5"}, "quantityMt:out_of_range"),
    ("desk", {"eta": "03/04/2026"}, "deliveryDate:ambiguous_date"),
    ("barge", {"quantity": "500-600"}, "quantityMt:invalid_number"),
    ("barge", {"deliveryDate": "2099-01-01"}, "deliveryDate:future_timestamp"),
    ("barge", {"deliveryDate": None}, "tradedAtUtc:required"),
    ("barge", {"product": "RMG 380"}, "product:unknown_product"),
    ("barge", {"sulphur": "47"}, "sulphurPercent:out_of_range"),
    ("erp", {"quantity": None}, "quantityMt:required"),
    ("erp", {"price": "5"}, "priceUsdPerMt:out_of_range"),
    ("erp", {"amount": "604,656"}, "amountUsd:ambiguous_number"),
    ("erp", NO_FUEL | {"amount": "9", "currency": "EUR"}, "currency:unsupported_currency"),
    ("erp", {"Gross amount": "-7200"}, "Gross amount:unused_field"),
]


@pytest.fixture(autouse=True)
def _sources(db, configure):
    configure(SOURCES)


def record(source, changes):
    fields = {name: value for name, value in (USUAL[source] | changes).items() if value is not None}
    return parse_record(source, jsontext.dumps(fields), "test")


def said(candidate):
    if candidate.problems:
        return " ".join(sorted({f"{each.field}:{each.code}" for each in candidate.problems}))
    return jsontext.loads(jsontext.dumps(candidate.payload.to_json()))


@pytest.mark.parametrize("copies", [1, 60])
def test_each_kind_is_read_by_its_own_rules(copies):
    cases = [*READ, *REJECTED] * copies
    read = candidates([record(source, changes) for source, changes, _ in cases])
    for (_, changes, expected), found in zip(cases, map(said, read), strict=True):
        shown = found if str in (type(found), type(expected)) else {name: found[name] for name in expected}
        assert shown == expected, changes


def test_events_are_the_same_by_column_and_one_by_one():
    cases = [*READ, ("plain", {}, {}), ("erp", {"status": "void"}, {})] * 8
    batch = candidates([record(source, own | {"sourceRecordId": n}) for n, (source, own, _) in enumerate(cases)])
    assert batch.digests == [content_digest(each.payload) for each in batch]
    ingest(batch.records, Channel.API, "test")

    events = [row.to_event() for row in LandedEvent.objects.all()]
    bodies = tables.encode(tables.of(events))
    assert bodies == [event.encode() for event in events]
    assert list(map(read_event, bodies)) == events
    assert {content_digest(event.payload) for event in events} == set(batch.digests)
    versions = {(each["schemaVersion"], each.get("document")) for each in map(jsontext.loads, bodies)}
    assert versions == {("1", None), ("2", "order"), ("2", "delivery"), ("2", "invoice")}


def test_the_summary_leaves_out_deliveries_fees_and_credits(api, configure):
    lines = [{}, {"quantity": "-1"}, {"documentType": "G2"}, {"product": "barging"}, {"documentType": "G3"}]
    records = [record("erp", own | {"sourceRecordId": n}) for n, own in enumerate(lines)]
    ingest([*records, record("barge", {"price": "600"}), record("desk", {}), record("plain", {})], Channel.API, "test")

    def tonnes():
        return sum(Decimal(str(row["totalMt"])) for row in api.get("/trades/summary").data["items"])

    assert tonnes() == 4000
    configure(SOURCES.replace('"G2"', '"G3"') + '[sources.plain]\ndocument = "delivery"')
    assert tonnes() == 2000
    configure("")
    assert tonnes() == 4000


def test_the_export_has_the_new_columns_only_where_there_are_documents(api, configure):
    def header():
        return api.get("/trades", format="csv").content.decode().splitlines()[0]

    configure("")
    assert header().endswith(",priceUsdPerMt,totalUsd,counterparty,tradedAtUtc,ingestedAtUtc")
    configure(SOURCES)
    ingest([record("erp", NO_FUEL | {"amount": "-15"})], Channel.API, "test")
    configure("")
    assert ",ingestedAtUtc,document,side," in header()


def test_an_operator_can_name_the_customer_of_a_sale(api):
    ingest([record("desk", {"side": "sell"})], Channel.API, "test")
    replay(api, patch={"counterparty": "Nordic"})
    assert LandedEvent.objects.get().counterparty == "Nordic"
