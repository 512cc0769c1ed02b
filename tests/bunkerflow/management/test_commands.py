import os
import re
import subprocess
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.programs import eventually, free_port
from tests.support.site import ROOT

sqlite_only = pytest.mark.only_on("sqlite")


@sqlite_only
@pytest.mark.long
def test_the_tour_runs():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    tour = subprocess.run([ROOT / "scripts/smoke.sh"], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert tour.returncode == 0, tour.stdout + tour.stderr
    assert "18 accepted, 0 duplicate, 2 rejected" in tour.stdout
    assert "Current trades: 19," in tour.stdout
    assert 'bunkerflow_records_total{channel="api",outcome="accepted"} 2.0' in tour.stdout


@pytest.mark.long
def test_the_report_is_the_summary_and_totals_survive_a_restart(site):
    server = site.serve("--api-only")
    site.api.push(quantityMt="850,5", priceUsdPerMt="612.25")
    server.stop()

    report = site.run_json("report")
    assert report["items"][0]["totalUsd"] == Decimal("520718.62")
    site.serve("--api-only")
    assert report == site.api.get("/trades/summary").data
    assert site.api.metric('bunkerflow_records_total{channel="api",outcome="accepted"}') == 1


@sqlite_only
@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"DATABASE_URL": "mysql://db"}, "DATABASE_URL must start with postgres://"),
        ({"DATABASE_URL": f"postgres://user:hunter2@127.0.0.1:{free_port()}/db"}, "The database is unavailable"),
        ({"BUNKERFLOW_CONFIG": "absent.toml"}, "Cannot read the configuration file absent.toml"),
        ({"BUNKERFLOW_HOME": "/dev/null/home"}, "BUNKERFLOW_HOME: cannot create"),
    ],
    ids=["database kind", "database away", "configuration", "home"],
)
@pytest.mark.first_start
def test_a_mistake_gives_one_message(site, env, message):
    done = site.run("report", "--json", **env)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


@sqlite_only
@pytest.mark.first_start
def test_the_wheel_runs_the_demo_from_any_folder(site, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")

    main = "import bunkerflow.cli as cli; print(cli.__file__); cli.main()"
    command = [sys.executable, "-uc", main, "serve", "--demo", "--port", str(site.port)]
    server = site.spawn(command, PYTHONPATH=str(tmp_path / "installed"))
    eventually(lambda: site.api.all("/dead-letters") and site.lake_rows())
    assert str(tmp_path / "installed") in server.output
    assets = re.findall(r'"(/static/[^"]+)"', site.api.get("/admin/login/").content.decode())
    assert {site.api.get(asset).status for asset in assets} == {200}


@sqlite_only
@pytest.mark.long
def test_a_reader_that_leaves_early_causes_no_traceback(site):
    script = f'"{sys.executable}" "{ROOT}/manage.py" report | true'
    env = site.env | {"PYTHONUNBUFFERED": "1"}
    assert subprocess.run(script, shell=True, cwd=site.folder, env=env, capture_output=True).stderr == b""
