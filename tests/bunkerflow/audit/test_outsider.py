"""Go's `tlog` and `note` packages, which guard its module downloads, accept what the API serves."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bunkerflow.audit.sealing import sealer
from bunkerflow.audit.tlog import notes
from tests.bunkerflow.audit.support import keys, push
from tests.support.programs import find

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def outsider(tmp_path):
    """Built offline, from the copy of the two packages that comes with Go."""
    go, folder = find("go", "Go"), tmp_path / "outsider"
    options = {"env": os.environ | {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "GOFLAGS": ""}}
    options["env"]["XDG_CONFIG_HOME"] = str(tmp_path)
    (tmp_path / "go/telemetry").mkdir(parents=True)
    (tmp_path / "go/telemetry/mode").write_text("off")
    root = Path(subprocess.check_output([go, "env", "GOROOT"], text=True, **options).strip())
    shutil.copytree(Path(__file__).parent / "outsider", folder)
    for package in ("note", "tlog"):
        shutil.copytree(root / "src/cmd/vendor/golang.org/x/mod/sumdb" / package, folder / package)
    subprocess.run([go, "mod", "init", "outsider"], cwd=folder, check=True, **options)
    subprocess.run([go, "build", "-o", "check"], cwd=folder, check=True, **options)
    return lambda given: subprocess.run([folder / "check"], input=json.dumps(given), text=True, capture_output=True)


def test_go_verifies_our_checkpoints_and_proofs(api, outsider):
    events, checkpoints = [], []
    for count in (1, 2, 253, 1, 300):
        events += push(api, *range(len(events), len(events) + count), counterparty='Ærø "Bunker" \\')
        sealer.catch_up()
        checkpoints.append(api.get("/audit/checkpoint").content.decode())
    latest = checkpoints[-1]
    ranges = {note: {"from": notes.read(note).size, "to": notes.read(latest).size} for note in checkpoints}
    given = {
        "key": str(keys(api)[0]),
        "latest": latest,
        "inclusions": [api.get("/audit/proof", eventId=each).data for each in events[::37]],
        "consistencies": [{"checkpoint": n, **api.get("/audit/consistency", **q).data} for n, q in ranges.items()],
    }
    done = outsider(given)
    assert (done.stdout, done.stderr) == ("16 5\n", "")
    given["inclusions"][0]["leaf"] = "e30="
    assert "invalid transparency proof" in outsider(given).stderr
