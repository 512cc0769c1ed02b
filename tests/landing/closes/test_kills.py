"""An undo and a close that are ended by a real SIGKILL, and run again."""

import json
import signal
import sys

import pytest

from tests.landing.closes.support import figures, stem
from tests.landing.deals.conftest import CONFIG
from tests.support.trades import trade

pytestmark = pytest.mark.long

_KILLED_AFTER = """
import os, pkgutil, signal, sys, django
from bunkerflow import cli
os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
django.setup()
(module, _, name), calls = sys.argv.pop(1).rpartition("."), [None] * int(sys.argv.pop(1))
original = getattr(module := pkgutil.resolve_name(module), name)
def deadly(*arguments, **options):
    result = original(*arguments, **options)
    calls.pop()
    return result if calls else os.kill(os.getpid(), signal.SIGKILL)
setattr(module, name, deadly)
cli.main()
"""


def kill_after(site, function, calls, *arguments):
    process = site.spawn([sys.executable, "-c", _KILLED_AFTER, function, str(calls), *map(str, arguments)])
    assert process.wait(timeout=300) == -signal.SIGKILL, process.output


def bring(site, source, records):
    (path := site.folder / f"{source}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return site.run_json("import_file", path, "--source", source)


def test_an_undo_does_what_is_left(site):
    records = [trade(sourceRecordId=str(number), tradeReference=f"T-{number}") for number in range(2100)]
    bring(site, "desk", [*records, trade(sourceRecordId="bad", quantityMt="none")])
    undo = "imports", "undo", site.run_json("imports", "list")["items"][0]["id"], "--reason", "The wrong file"
    kill_after(site, "ingestion.repair.corrections.revising.store", 2, *undo)
    assert site.run_json(*undo, "--dry-run")["cancelled"] == 100
    kill_after(site, "bunkerflow.messaging.dead_letters.close", 1, *undo)
    finished = site.run_json(*undo)
    assert (finished["cancelled"], finished["lettersDiscarded"], finished["leftAlone"]) == (0, 1, [])
    stored = site.run_json("reconcile")["lake"]
    assert (stored["events"], stored["trades"], site.run_json("deals")["items"]) == (4200, 0, [])
    assert site.run_json("import_file", site.folder / "desk.jsonl", "--source", "desk")["accepted"] == 2100


def test_a_close_is_made_once(site):
    site.configure(CONFIG)
    for source in ("desk", "barge"):
        told = [each for each in stem("A") if each["sourceSystem"] == source]
        bring(site, source, [each["fields"] | {"sourceRecordId": each["sourceRecordId"]} for each in told])
    (folder := site.folder / "packs").mkdir()
    close = "close", "2026-08", "--out", folder / "august.zip"
    kill_after(site, "landing.closes.store.add", 1, *close)  # before its commit
    kill_after(site, "landing.closes.closing.close", 1, *close)  # after it, and before its act is sealed
    kill_after(site, "bunkerflow.audit.sealing.vault.keep", 1, *close)  # before its checkpoint is published
    assert list(folder.iterdir()) == []
    assert site.run_json(*close)["closed"] == figures(1, 500)
    key = site.run("audit", "keys").stdout.split()[0]
    assert site.run_json("verify_pack", folder / "august.zip", "--key", key)["closed"] == figures(1, 500)
    assert site.run_json("audit", "verify")["ok"]
