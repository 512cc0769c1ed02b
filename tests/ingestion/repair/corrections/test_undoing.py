import json
from hashlib import sha256
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from bunkerflow.contract.events import Channel
from ingestion.models import Batch, Import, Receipt
from ingestion.pipeline import accept, imports
from ingestion.pipeline.parsing import parse_record
from ingestion.repair.corrections import revising, undoing
from tests.support.letters import current, deliver, letters, replay
from tests.support.trades import trade


def row(number, **changes):
    return trade(tradeReference=f"T-{number}", **changes)


def lines(*rows):
    return "".join(f"{json.dumps(each)}\n" for each in rows).encode()


def upload(api, *rows):
    counts = api.post("/ingest/file?sourceSystem=erp&name=day.jsonl", lines(*rows)).data
    return counts["accepted"], counts["duplicate"], counts["rejected"]


def latest(api):
    return api.all("/imports")[0]


def undo(api, run=None, **body):
    undone = api.post(f"/imports/{(run or latest(api))['id']}/undo", {"reason": "Wrong file"} | body).data
    return undone["cancelled"], undone["restored"], [each["sourceRecordId"] for each in undone["leftAlone"]]


@pytest.mark.parametrize("versions", [(None, None, None), ("1", "2", "3")])
def test_a_file_is_listed_undone_and_imported_afresh(api, command, versions):
    before, during, after = ({"sourceVersion": each} for each in versions)
    deliver(row(1, **before), row(2, **before))
    wrong = [row(1, quantityMt="5", **during), row(2, status="void", **during), row(3, **during), row(4, **during)]
    wrong.append(row(5, port="Spore"))
    upload(api, *wrong)
    run = latest(api)
    assert (run["name"], run["sha256"]) == ("day.jsonl", sha256(lines(*wrong)).hexdigest())
    assert [run[name] for name in ("made", "amended", "cancelled", "rejected")] == [2, 1, 1, 1]
    deliver(row(4, quantityMt="44", **after))

    assert undo(api, dryRun=True) == (1, 2, ["T-4"])
    assert current(api) == {"T-1": 5, "T-3": 1000, "T-4": 44}
    assert undo(api) == (1, 2, ["T-4"])
    assert undo(api) == (0, 0, ["T-4"])
    assert current(api) == {"T-1": 1000, "T-2": 1000, "T-4": 44}
    assert [each["state"] for each in letters(api)] == ["discarded"]
    assert api.get("/trades/erp/T-3").data["revisions"][-1]["reason"] == "Wrong file"
    acts = [each["action"] for each in api.all("/audit", subject=f"import {run['id']}")]
    assert acts == ["undo", "begin undo", "import", "begin import"]

    assert upload(api, *wrong)[0] == 3
    assert undo(api, run) == (0, 0, ["T-4"])
    assert current(api) == {"T-1": 5, "T-3": 1000, "T-4": 44}
    assert "T-5" in [each["sourceRecordId"] for each in letters(api, state="open")]
    assert command("reconcile")[0] == 0


def test_a_row_that_was_discarded_with_its_file_may_land(api, configure):
    configure('[sources.erp]\non_change = "hold"')
    rows = row(1), row(2, port="Spore")
    upload(api, *rows)
    undo(api)
    api.post("/aliases", {"field": "port", "spelling": "Spore", "value": "SGSIN"})
    assert upload(api, *rows) == (2, 0, 0)
    assert latest(api)["made"] == 2


def test_imports_are_undone_in_turn(api):
    upload(api, row(1))
    upload(api, row(1, quantityMt="5"))
    second, first = api.all("/imports")
    assert [undo(api, each) for each in (first, second, first)] == [(0, 0, ["T-1"]), (0, 1, []), (1, 0, [])]


def test_another_file_with_the_same_row_can_bring_it_back(api):
    upload(api, row(1))
    first = latest(api)
    upload(api, row(1), row(2))
    undo(api, first)
    assert upload(api, row(1), row(2)) == (1, 1, 0)


def test_undoing_restores_a_correction_and_lists_what_was_mended(api):
    deliver(row(1))
    api.post("/trades/erp/T-1/correct", {"patch": {"quantityMt": 900}, "reason": "BDN"})
    upload(api, row(1, quantityMt="5"), row(2, port="Spore"))
    replay(api, patch={"port": "SGSIN"})
    assert undo(api) == (0, 1, ["T-2"])
    assert deliver(row(1)) == ["Duplicate"]
    assert current(api) == {"T-1": 900, "T-2": 1000}


def test_the_next_pull_does_not_redo_an_undone_one(api):
    run = imports.begin(Import.Kind.PULL, "erp", "pull 1 of erp", "schedule")
    records = [parse_record("erp", lines(row(1)), "page 1")]
    accept.accept(accept.candidates(records), Channel.BATCH, "pull 1, page 1", import_id=run.pk)
    assert undo(api) == (1, 0, [])
    assert deliver(row(1)) + deliver(row(1, quantityMt="5")) == ["Duplicate", "Accepted"]


def test_a_bulk_repair_is_undone_and_done_again(api):
    deliver(row(1))
    deliver(row(1, port="Rdam"), row(2, port="Rdam"))
    api.post("/dead-letters/replay", {"patch": {"port": "DEHAM"}})
    assert latest(api)["kind"] == "repair"
    assert undo(api) == (1, 1, [])
    assert current(api, "port") == {"T-1": "SGSIN"}
    assert api.post("/dead-letters/replay", {"patch": {"port": "NLRTM"}}).data["resolved"] == 2
    assert current(api, "port") == {"T-1": "NLRTM", "T-2": "NLRTM"}


def test_an_undo_that_is_cut_short_is_finished_by_the_next(api, command, monkeypatch):
    upload(api, *map(row, range(5)))
    store, arguments = revising.store, ("imports", "undo", latest(api)["id"], "--reason", "Wrong file")

    def store_once(changes, act):
        store(changes, act)
        if changes[0].past.key[1] != "T-0":
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(undoing, "_TRADES_PER_STEP", 2)
        patched.setattr(revising, "store", store_once)
        assert command(*arguments)[0] == 130
    assert (len(current(api)), latest(api)["undoneAt"]) == (3, None)
    assert "3 cancelled" in command(*arguments)[1]
    assert (current(api), len(api.all("/events"))) == ({}, 10)
    assert "undone" in command("imports", "list")[1]


def test_imports_from_before_the_list_are_found_and_can_be_undone(api):
    upload(api, row(1))
    upload(api, row(1, quantityMt="5"), row(2), row(3, status="void"))
    Import.objects.all().delete()
    for model in Batch, Receipt:
        model.objects.update(import_id=None)
    import_module("ingestion.migrations.0006_earlier_imports").list_imports(
        apps, SimpleNamespace(connection=connection)
    )
    assert [(each["made"], each["amended"], each["cancelled"]) for each in api.all("/imports")] == [
        (1, 1, 1),
        (1, 0, 0),
    ]
    undo(api)
    assert current(api) == {"T-1": 1000}
    assert upload(api, row(1, quantityMt="5"), row(2), row(3, status="void")) == (2, 1, 0)
