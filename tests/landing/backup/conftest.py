import pytest
from django.db import connection

from bunkerflow.runtime import roles


@pytest.fixture
def machine(db, settings, tmp_path, monkeypatch):
    """Turns this process to another home, as a new machine would be."""
    own = connection.settings_dict["NAME"]
    monkeypatch.chdir(tmp_path)
    settings.BUNKERFLOW_HOME = tmp_path / "first"

    def turn_to(name):
        connection.close()
        settings.BUNKERFLOW_HOME = home = tmp_path / name
        settings.BUNKERFLOW_LAKE, settings.BUNKERFLOW_AUDIT_FOLDER = str(home / "lake"), home / "audit_keys"
        connection.settings_dict["NAME"] = str(home / "bunkerflow.sqlite3")
        return home

    yield turn_to
    connection.close()
    connection.settings_dict["NAME"] = own


@pytest.fixture
def trade(api, command):
    """Takes trades all the way: into the lake, and under a checkpoint."""

    def push(*ids, **changes):
        for each in ids:
            assert api.push(each, **changes).status == 202
        roles.catch_up()
        return command("audit", "checkpoint").output

    return push


@pytest.fixture
def backup(machine, trade, command, tmp_path):
    """A backup with the trades 1 and 2."""
    (tmp_path / "first").mkdir()
    (tmp_path / "first" / "secret_key").write_text("first secret")
    trade("1", "2")
    assert command("backup", tmp_path / "backup.zip", "--json").json["events"] == 2
    return tmp_path / "backup.zip"
