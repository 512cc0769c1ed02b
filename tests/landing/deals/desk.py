"""Documents to vary, and the deals that they make, as the API gives them."""

from itertools import count

from landing.deals.upkeep import following
from tests.support.trades import submission

SHIP, OTHER_SHIP = "9074729", "9321483"
_versions = count(1)


def order(record_id, side="sell", source="desk", **changes):
    price, name = (612, "Nordic Bulk") if side == "sell" else (600, "Skagen Marine Fuels")
    fields = {"side": side, "priceUsdPerMt": price, "counterparty": name, "deliveryDate": "2026-08-08"}
    return _versioned(record_id, source, fields | changes)


def note(record_id, source="barge", **changes):
    fields = {"deliveryDate": "2026-08-08", "priceUsdPerMt": None, "counterparty": None, "tradedAtUtc": None}
    return _versioned(record_id, source, fields | changes)


def invoice(record_id, side="sell", **changes):
    return order(record_id, side, "erp", **{"deliveryDate": None, "tradedAtUtc": "2026-08-18"} | changes)


def fee(record_id, side="buy", **changes):
    lacking = dict.fromkeys(["vesselImo", "port", "product", "quantityMt", "priceUsdPerMt"])
    return invoice(record_id, side, **lacking | {"amountUsd": 1500} | changes)


def cancelled(record_id, source="desk"):
    return _versioned(record_id, source, {"status": "cancelled"})


def _versioned(record_id, source, fields):
    return submission(record_id, source, sourceVersion=next(_versions), **fields)


def names(deal):
    return "".join(sorted(each["sourceRecordId"] for each in deal["documents"]))


class Desk:
    def __init__(self, api):
        self.api = api

    def tell(self, *documents):
        results = self.api.post("/ingest/batch", list(documents)).data
        assert results["rejected"] == results["failed"] == 0, results
        following.catch_up()

    def deals(self, **filters):
        """By the record ids of their documents, run together."""
        return {names(deal): deal for deal in self.api.all("/deals", **filters)}

    def breaks(self, state="open"):
        return sorted((each["code"], names(each)) for each in self.api.all("/breaks", state=state))

    def summary(self, **query):
        return self.api.get("/deals/summary", **query).data

    def decide(self, action, deal, source, record_id):
        body = {"sourceSystem": source, "sourceRecordId": record_id, "reason": "The broker confirms it"}
        return self.api.post(f"/deals/{deal['id']}/{action}", body)
