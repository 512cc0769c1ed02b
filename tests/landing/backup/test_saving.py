import errno
import os
import sqlite3
import threading
from contextlib import closing
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.db import connection

from bunkerflow.database import retirement
from landing.backup import saving
from tests.support.programs import eventually
from tests.support.trades import lake_rows

sqlite_only = pytest.mark.only_on("sqlite")


@sqlite_only
def test_a_backup_is_private_and_laid_out_as_a_home(backup):
    assert backup.stat().st_mode & 0o777 == 0o600
    assert {name for name in ZipFile(backup).namelist() if "fingerprints" not in name} == {
        *["bunkerflow-backup.json", "bunkerflow.sqlite3", "secret_key", "bunkerflow.toml"],
        *["audit_keys/keys", "audit_keys/checkpoint", "lake/dt=2026-08-01/part-00000.parquet"],
    }


@sqlite_only
def test_what_is_written_between_the_steps_of_a_backup_leaves_it_consistent(machine, trade, command, monkeypatch):
    def while_writing(*arguments):
        trade("2"), trade("3", tradedAtUtc="2026-08-02T08:00:00Z"), command("audit", "rotate")
        taken = take_snapshot(*arguments)
        trade("4")
        return taken

    trade("1")
    take_snapshot = saving._take_snapshot
    monkeypatch.setattr(saving, "_take_snapshot", while_writing)
    assert command("backup", "backup.zip").status == 0

    home = machine("second")
    assert command("restore", "backup.zip").status == 0
    assert sorted(row["SourceRecordId"] for row in lake_rows(home / "lake")) == ["1", "2", "3"]
    trade("5")
    assert (command("reconcile").status, command("audit", "verify").status) == (0, 0)


@sqlite_only
def test_a_backup_overwrites_nothing_and_a_folder_gets_a_dated_file(backup, command, tmp_path):
    before = backup.read_bytes()
    assert "is not overwritten" in command("backup", backup).error
    assert backup.read_bytes() == before
    assert Path(command("backup", tmp_path, "--json").json["path"]).match(f"{tmp_path}/bunkerflow-2*Z.zip")
    assert "is itself backed up" in command("backup", tmp_path / "first/set-aside/b.zip").error
    assert "absent: No such file or directory" in command("backup", tmp_path / "absent" / "b.zip").error


@sqlite_only
def test_a_full_disk_leaves_no_file(machine, trade, command, monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    trade("1")
    (tmp_path / "copies").mkdir()
    monkeypatch.setattr(os, "fsync", full)
    assert command("backup", "copies").error == "No backup was made: copies: No space left on device."
    assert list((tmp_path / "copies").iterdir()) == []


@sqlite_only
@pytest.mark.long
def test_a_missing_damaged_or_moved_database_is_no_backup(backup, machine, command):
    home = machine("second")
    assert "no database to back up" in command("backup", "b.zip").error
    assert not home.exists()

    command("restore", backup)
    retirement.retire()
    assert "moved to PostgreSQL" in command("backup", "b.zip").error
    connection.close()
    with closing(sqlite3.connect(home / "bunkerflow.sqlite3")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'landing_landedevent'")
    with (home / "bunkerflow.sqlite3").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert "No backup was made" in command("backup", "b.zip").error
    assert not Path("b.zip").exists()


@sqlite_only
@pytest.mark.long
def test_what_is_left_out_is_named_and_a_lake_is_made_again(machine, trade, command, settings, monkeypatch):
    trade("1")
    settings.BUNKERFLOW_LAKE = "s3://trades/lake"
    monkeypatch.setenv("BUNKERFLOW_SECRET_KEY", "hunter2")
    lake, key = command("backup", "backup.zip", "--json").json["notes"]
    assert ("object storage" in lake, "BUNKERFLOW_SECRET_KEY" in key) == (True, True)
    assert "--keep-lake" in command("restore", "backup.zip").error

    home = machine("second")
    assert command("restore", "backup.zip").status == 0
    assert len(lake_rows(home / "lake")) == 1


@pytest.mark.only_on("postgres")
def test_postgresql_is_sent_to_its_own_tools(command, tmp_path):
    assert "pg_dump" in command("backup", tmp_path / "backup.zip").error
    assert "pg_restore" in command("restore", tmp_path / "backup.zip").error
    assert not (tmp_path / "backup.zip").exists()


@sqlite_only
@pytest.mark.long
def test_backups_of_a_busy_server_have_all_that_was_acknowledged_before_them(site):
    acknowledged, stopping = [], threading.Event()

    def push():
        for number in count():
            assert site.api.push(str(number), tradedAtUtc=f"2026-08-{number % 9 + 1:02}T08:00:00Z").status == 202
            acknowledged.append(str(number))
            if stopping.wait(0.2):
                return

    site.serve("--demo")
    (sender := threading.Thread(target=push)).start()
    try:
        eventually(site.lake_rows)
        assert (
            "Stop BunkerFlow first" in site.run("restore", site.run_json("backup", ".")["path"], "--set-aside").stderr
        )
        for name in "ab":
            before = set(acknowledged)
            site.run_json("backup", f"{name}.zip")
            assert site.run_json("restore", f"{name}.zip", BUNKERFLOW_HOME=name)["ok"]
            assert before <= {row["SourceRecordId"] for row in lake_rows(site.folder / name / "lake")}
            assert site.run_json("reconcile", BUNKERFLOW_HOME=name)["onTheirWay"] == 0
            site.run_json("audit", "verify", BUNKERFLOW_HOME=name)
    finally:
        stopping.set()
        sender.join()
