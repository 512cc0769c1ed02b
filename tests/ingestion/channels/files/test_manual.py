"""The examples of docs/spreadsheets.md."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.support.docs import code_blocks
from tests.support.programs import eventually, find
from tests.support.site import ROOT

PAGE = "docs/spreadsheets.md"
[CONFIGURATION] = code_blocks(PAGE, "toml")
SUPPLIER = ROOT / "samples/inputs/supplier.csv"


def test_the_commands_print_what_the_page_shows(command, configure, api, monkeypatch):
    configure(CONFIGURATION)
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"\$ bunkerflow (.*)\n(.*)\n", "".join(code_blocks(PAGE, "console")))
    assert len(examples) == 6
    for arguments, last_line in examples:
        assert command(*shlex.split(arguments)).output.splitlines()[-1] == last_line
    assert code_blocks(PAGE, "text")[0] in SUPPLIER.read_text("cp1252")
    [trade] = api.all("/trades", sourceSystem="skagen", product="VLSFO")
    assert (trade["sourceRecordId"], trade["payload"]["quantityMt"]) == ("0004500123|1", 1250)
    assert trade["payload"]["tradedAtUtc"] == "2026-08-03T06:30:00+00:00"


@pytest.mark.only_on("postgres")
def test_a_running_server_takes_the_uploads_and_watches_the_folder(site):
    find("curl", "curl")
    site.configure(CONFIGURATION + "settle_seconds = 0\nevery_seconds = 0.1\n")
    site.serve()
    env = os.environ | {"KEY": site.api.KEY, "URL": site.api.url, "no_proxy": "127.0.0.1"}
    uploads = code_blocks(PAGE, "sh")[0].splitlines()
    replies = [
        subprocess.check_output(f"{line} -H Transfer-Encoding:chunked", shell=True, cwd=ROOT, env=env)
        for line in uploads
    ]
    assert [json.loads(reply)["data"]["accepted"] for reply in replies] == [3, 5]

    inbox = site.folder / "inbox/skagen"
    eventually(inbox.exists)
    shutil.copy(SUPPLIER, inbox / "august.part")
    (inbox / "august.part").rename(inbox / "august.csv")
    eventually((inbox / "done/august.csv").exists)
    assert len(site.api.all("/trades")) == 8
