import errno
import hashlib
import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.db import connection

from bunkerflow.orders.regions import standing
from landing.backup import archive, placing, restoring
from tests.support.site import ROOT
from tests.support.trades import lake_rows

pytestmark = pytest.mark.only_on("sqlite")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record_ids(lake):
    return sorted(row["SourceRecordId"] for row in lake_rows(lake))


@pytest.fixture
def later_home(backup, machine, command, trade):
    """The backup's installation, gone on to trade 3 and to a new key."""
    home = machine("second")
    assert command("restore", backup).status == 0
    command("audit", "rotate")
    Path("later.txt").write_text(trade("3"))
    connection.close()
    return home


def test_a_restored_home_is_private_proven_and_carries_on(backup, machine, command, trade):
    Path("before.txt").write_text(command("audit", "checkpoint").output)
    home = machine("second")
    assert command("restore", backup, "--json").json["ok"]
    kept = [path for path in [home, *home.rglob("*")] if "lake" not in str(path.relative_to(home))]
    assert [path for path in [*kept, home / "lake"] if path.stat().st_mode & 0o077] == []
    assert (home / "secret_key").read_text() == "first secret"

    trade("3")
    assert record_ids(home / "lake") == ["1", "2", "3"]
    assert command("reconcile").status == command("audit", "verify", "--since", "before.txt").status == 0


def test_what_is_there_is_refused_and_then_only_set_aside(backup, later_home, command):
    before = contents(later_home)
    assert "may be newer than the backup" in command("restore", backup).error
    assert contents(later_home) == before

    restored = command("restore", backup, "--set-aside", "--json").json
    aside = contents(Path(restored["setAside"]))
    assert {path: content for path, content in before.items() if "lock" not in path.name} == aside
    assert (restored["ok"], record_ids(later_home / "lake")) == (True, ["1", "2"])


def test_a_later_checkpoint_is_never_contradicted_and_a_later_key_never_lost(backup, later_home, command):
    keys = (later_home / "audit_keys/keys").read_text()
    assert "a new log was opened" in command("restore", backup, "--set-aside").output
    old_origin = Path("later.txt").read_text().splitlines()[0]
    assert command("audit", "checkpoint", "--json").json["origin"].startswith(f"{old_origin}/")
    assert (later_home / "audit_keys/keys").read_text() == keys
    assert command("audit", "verify").status == 0


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"noise" * 999)], ids=["gone", "damaged"])
def test_after_losing_the_database_a_kept_lake_gives_later_events_back(backup, later_home, command, api, lose):
    lose(later_home / "bunkerflow.sqlite3")
    assert "--keep-lake" in command("restore", backup).error
    assert "Events taken back from the lake: 1." in command("restore", backup, "--keep-lake").output
    assert sorted(each["sourceRecordId"] for each in api.all("/trades")) == ["1", "2", "3"]
    assert command("reconcile").status == command("audit", "verify").status == 0


@pytest.mark.long
def test_another_installations_keys_are_set_aside_with_it(backup, machine, command, trade, settings):
    own_keys = (settings.BUNKERFLOW_AUDIT_FOLDER / "keys").read_text()
    home = machine("second")
    command("restore", backup)
    shutil.rmtree(home / "audit_keys")
    connection.cursor().execute("UPDATE audit_log SET origin = 'bunkerflow/other', checkpoint = ''")
    assert trade("3").startswith("bunkerflow/other")

    assert "a new log" not in command("restore", backup, "--set-aside").output
    assert (home / "audit_keys/keys").read_text() == own_keys
    assert command("audit", "verify").status == 0


def test_a_database_in_use_is_left_alone(backup, later_home, command):
    with closing(sqlite3.connect(later_home / "bunkerflow.sqlite3")) as idle:
        idle.execute("SELECT * FROM sqlite_master").fetchall()
        assert "Stop BunkerFlow first" in command("restore", backup, "--set-aside").error
    assert record_ids(later_home / "lake") == ["1", "2", "3"]


def test_a_full_disk_changes_nothing(backup, later_home, command, monkeypatch):
    def fill_up(archive, name, target):
        unpack(archive, name, target)
        if name.endswith(".parquet"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, unpack = contents(later_home), placing._unpack
    monkeypatch.setattr(placing, "_unpack", fill_up)
    assert "No space left on device" in command("restore", backup, "--set-aside").error
    assert contents(later_home) == before


def test_no_cut_or_changed_byte_gives_other_files(backup, tmp_path):
    whole, dice, refused = backup.read_bytes(), random.Random(1), 0
    expected = restoring.inspect(backup)
    cuts = [whole[:size] for size in (0, 1, len(whole) // 2, len(whole) - 1)]
    places = [*dice.sample(range(len(whole)), 30), *dice.sample(range(len(whole) - 900, len(whole)), 90)]
    for content in [*cuts, *(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places)]:
        (tmp_path / "damaged.zip").write_bytes(content)
        try:
            assert restoring.inspect(tmp_path / "damaged.zip") == expected  # a byte that nothing reads, as a date's
            assert len(content) == len(whole)
        except archive.Refused:
            refused += 1
    assert refused > 60


def rewritten(backup, change):
    with ZipFile(backup) as old, ZipFile(path := backup.with_name("other.zip"), "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        change(files, manifest := json.loads(files.pop(archive.MANIFEST)))
        for name, content in (files | ({archive.MANIFEST: json.dumps(manifest)} if manifest else {})).items():
            new.writestr(name, content)
    return path


def reach_outside(files, manifest):
    files[name := "lake/dt=1/../../../outside"] = b""
    manifest["files"][name] = {"size": 0, "sha256": hashlib.sha256().hexdigest()}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda files, manifest: manifest.clear(), "was not made by `bunkerflow backup`"),
        (lambda files, manifest: manifest.update(version="99.0.0"), "is from BunkerFlow 99.0.0"),
        (lambda files, manifest: files.pop("audit_keys/keys"), "'audit_keys/keys' is not as it was written"),
        (lambda files, manifest: files.update(secret_key=b"other secret"), "'secret_key' is not as it was written"),
        (reach_outside, "which no backup has"),
    ],
    ids=["foreign", "newer", "member missing", "member changed", "path"],
)
def test_an_unsound_archive_is_refused_by_name_before_anything_is_made(backup, machine, command, change, cause):
    home = machine("second")
    assert cause in command("restore", rewritten(backup, change)).error
    assert not home.exists()


def test_a_dry_run_only_reads(backup, machine, command):
    home = machine("second")
    assert "is whole: 2 landed events" in command("restore", backup, "--dry-run").output
    assert "No such file" in command("restore", "absent.zip", "--dry-run").error
    assert not home.exists()


def test_stores_that_disagree_are_not_called_restored(machine, trade, command):
    trade("1")
    connection.cursor().execute("UPDATE landing_landedevent SET counterparty = 'Another'")
    command("backup", "backup.zip")
    machine("second")
    assert "in place, but are not proven" in command("restore", "backup.zip").error


@pytest.mark.long
def test_a_region_gets_its_configuration_back_and_waits_for_its_peers(machine, configure, command, settings, api):
    configure(text := '[region]\nname = "sg"\npeers = { nl = { url = "http://127.0.0.1:1" } }')
    assert standing.current().phase != "CatchingUp"
    command("backup", "backup.zip")

    machine("second")
    settings.BUNKERFLOW_CONFIG = "bunkerflow.toml"
    assert "once its peers have told it" in command("restore", "backup.zip").output
    assert (Path("bunkerflow.toml").read_text(), standing.current().phase) == (text, "CatchingUp")

    machine("third")
    Path("bunkerflow.toml").write_text(f"# edited\n{text}")
    assert "was kept, though it differs" in command("restore", "backup.zip").output
    assert Path("bunkerflow.toml").read_text().startswith("# edited")


@pytest.mark.long
@pytest.mark.first_start
def test_a_released_home_is_backed_up_unmigrated_and_restores_whole(site):
    home = shutil.copytree(ROOT / "tests/compatibility/homes/0.1.0", site.folder / "data")
    before = contents(home)
    site.run_json("backup", "backup.zip")
    assert contents(home) == before
    assert site.run_json("restore", "backup.zip", BUNKERFLOW_HOME="new")["ok"]
    assert len(lake_rows(site.folder / "new" / "lake")) == 33
