import csv
import io
import random
from decimal import ROUND_HALF_UP, Decimal

from bunkerflow.messaging.models import OutboxEntry
from landing import store
from landing.bus.reading import events_in
from landing.models import LandedEvent
from tests.support.trades import submission


def ids(api, path="/events", **query):
    return [event["sourceRecordId"] for event in api.get(path, **query).data["items"]]


def test_events_are_filtered_and_paged_newest_trade_first(api):
    api.push("a", tradedAtUtc="2026-08-01T23:59:59.5Z")
    api.push("b", "erp", tradedAtUtc="2026-08-02T00:00:00Z", port="NLRTM")
    api.push("c", tradedAtUtc="2026-08-03T10:00:00Z", product="MGO")

    assert ids(api) == ids(api, port="", to="") == ["c", "b", "a"]
    assert ids(api, sourceSystem="ERP") == ids(api, port="nlrtm") == ids(api, limit=1, offset=1) == ["b"]
    assert ids(api, product="mgo") == ["c"]
    assert ids(api, to="2026-08-01") == ["a"]
    assert ids(api, **{"from": "2026-08-02", "to": "2026-08-03T12:00:00+02:00"}) == ["c", "b"]
    assert ids(api, **{"from": "2026-08-03T12:00:00 02:00"}) == ["c"]
    assert api.get("/events", limit=9999).data | {"items": None} == {
        "items": None,
        "count": 3,
        "limit": 500,
        "offset": 0,
        "next": None,
    }


def test_trades_at_one_moment_are_ordered_by_id(api):
    api.post("/ingest/batch", [submission(str(number)) for number in range(60)])
    event_ids = [event["eventId"] for event in api.get("/events").data["items"]]
    assert len(event_ids) == 50
    assert event_ids == sorted(event_ids)


def test_a_filter_never_brings_back_a_superseded_revision(api):
    api.push("moved")
    api.push("moved", port="NLRTM")
    api.push("gone")
    api.push("gone", status="cancelled")
    assert ids(api, "/trades") == ["moved"]
    assert ids(api, "/trades", port="SGSIN") == api.get("/trades/summary", port="SGSIN").data["items"] == []


def test_revisions_may_land_in_any_order_and_more_than_once(api):
    for quantity in "123":
        api.push(quantityMt=quantity)
    bodies = [body for entry in OutboxEntry.objects.order_by("id") for body in entry.bodies]
    LandedEvent.objects.all().delete()
    for index in (2, 0, 2, 1):
        store.land(events_in([bodies[index]] * 2))
        assert [trade["revision"] for trade in api.all("/trades")] == [3]
    assert len(api.all("/events")) == 3


def test_the_summary_is_exact_and_rounds_half_up(api):
    dice = random.Random(1)
    amounts = [
        (Decimal(dice.randrange(1, 2 * 10**7)) / 1000, Decimal(dice.randrange(10**5, 5 * 10**7)) / 10000)
        for _ in range(500)
    ]
    api.post(
        "/ingest/batch",
        [submission(str(n), quantityMt=float(q), priceUsdPerMt=float(p)) for n, (q, p) in enumerate(amounts)],
    )
    api.push("x", product="MGO", quantityMt=0.125, priceUsdPerMt="600.12")
    api.push("y", product="MGO", quantityMt=0.125, priceUsdPerMt="600.13", vesselImo="9321483")

    def half_up(number, places):
        return number.quantize(Decimal(places), ROUND_HALF_UP)

    tonnes = sum(quantity for quantity, _ in amounts)
    large, small = api.get("/trades/summary").data["items"]
    assert large == {
        "port": "SGSIN",
        "product": "VLSFO",
        "trades": 500,
        "totalMt": half_up(tonnes, "0.1"),
        "totalUsd": sum(round(quantity * price, 2) for quantity, price in amounts),
        "avgPrice": half_up(sum(price for _, price in amounts) / 500, "0.01"),
        "weightedPrice": half_up(sum(quantity * price for quantity, price in amounts) / tonnes, "0.01"),
        "vessels": 1,
    }
    assert list(small.values())[2:] == [2, Decimal("0.3"), Decimal("150.04"), Decimal("600.13"), Decimal("600.13"), 2]


def test_the_largest_amounts_that_can_be_configured_stay_exact(api, configure):
    configure("[rules]\nmax_quantity_mt = 1000000\nmax_price_usd_per_mt = 100000")
    largest = {"quantityMt": "999999.999", "priceUsdPerMt": "99999.9999"}
    api.post("/ingest/batch", [submission(str(number), **largest) for number in range(20)])
    [row] = api.get("/trades/summary").data["items"]
    assert (row["totalUsd"], row["weightedPrice"]) == (Decimal("99999999800.00") * 20, 100000)


def test_the_export_holds_every_match_and_no_formula(api):
    api.post("/ingest/batch", [submission(str(number)) for number in range(60)])
    api.push("=1+1", "erp", counterparty='@Müller, "Söhne"', quantityMt="0,5", tradedAtUtc="2026-09-01")

    reply = api.get("/trades", format="csv", limit=1)
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert len(rows) == 61
    expected = {"sourceRecordId": "'=1+1", "counterparty": '\'@Müller, "Söhne"', "quantityMt": "0.500"}
    assert rows[0].items() >= (expected | {"tradedAtUtc": "2026-09-01T00:00:00+00:00"}).items()
