"""A few sealed records, and looking at the log as an auditor does."""

import msgspec
from django.db import connection

from bunkerflow.audit import trail
from bunkerflow.audit.sealing import sealer
from bunkerflow.audit.tlog import notes, proofs
from tests.support.trades import submission


def push(api, *record_ids, **changes):
    reply = api.post("/ingest/batch", [submission(str(each), **changes) for each in record_ids])
    return [result["eventId"] for result in reply.data["results"]]


def order(api, key="order-1"):
    assert api.post("/api/v1/workflows", {"payload": {}}, {"X-Idempotency-Key": key}).status == 200


def seal_some(api):
    """Returns the ids of three events and of an act. An order's step is sealed with them."""
    events = push(api, 1, 2, 3)
    act = trail.record("olga", "discard", "dead letter 7", before={"state": "open"}, reason="a test trade")
    order(api)
    sealer.catch_up()
    return events, act.pk


def keys(api):
    return [notes.Verifier.parse(item["verifierKey"]) for item in api.get("/audit/keys").data["items"]]


def proven_leaf(api, **query):
    data = api.get("/audit/proof", **query).data
    return proofs.verify(msgspec.convert(data, proofs.Proof), data["checkpoint"], keys(api))


def findings(command, *arguments):
    ran = command("audit", "verify", "--json", *arguments)
    assert ran.status == (0 if ran.json["ok"] else 1)
    return {(each["name"], each["problem"]) for each in ran.json["findings"]}


def backup(*models):
    """Returns a function that puts these tables back as they are now."""
    saved = {model: list(model.objects.all()) for model in models}

    def restore():
        for model, rows in saved.items():
            connection.cursor().execute(f"DELETE FROM {model._meta.db_table}")
            model.objects.bulk_create(rows)

    return restore
