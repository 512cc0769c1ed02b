"""The home is private, and a folder that is more than a home is left as it is."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured

from bunkerflow import environment, home


def modes(*paths):
    return [stat.S_IMODE(path.stat().st_mode) for path in paths]


def open_folder(path, *names):
    path.mkdir()
    path.chmod(0o755)
    for name in names:
        (path / name).touch()
        (path / name).chmod(0o644)
    return path


def test_a_new_home_is_private(tmp_path):
    folder = home.prepare(tmp_path / "data", holds_lake=True)
    home.secret_key(folder)
    assert modes(folder, home.database_file(folder), folder / "secret_key") == [0o700, 0o600, 0o600]


def test_a_home_that_others_could_read_is_closed(tmp_path):
    folder = open_folder(tmp_path / "data", "bunkerflow.sqlite3", "bunkerflow.sqlite3-wal")
    lake = open_folder(folder / "lake")

    home.prepare(folder, holds_lake=True)

    assert modes(folder, lake, *folder.glob("*.sqlite3*")) == [0o700, 0o700, 0o600, 0o600]


@pytest.mark.parametrize("is_current", [True, False])
def test_a_shared_or_current_folder_keeps_its_mode(tmp_path, monkeypatch, is_current):
    folder = open_folder(tmp_path / "team", "bunkerflow.toml" if is_current else "notes.txt")
    (other,) = folder.iterdir()
    monkeypatch.chdir(folder if is_current else tmp_path)

    home.prepare(folder, holds_lake=True)

    assert modes(folder, other, folder / "lake", home.database_file(folder)) == [0o755, 0o644, 0o700, 0o600]


def test_those_who_start_together_share_one_key_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "link")
    with ThreadPoolExecutor(8) as threads:
        (key,) = set(threads.map(home.secret_key, [tmp_path] * 8))
    assert len(key) > 50


def test_a_public_address_is_read_as_a_browser_sends_it():
    assert environment.origin("URL", "https://Bunkers.example:443/") == "https://bunkers.example"
    assert environment.origin("URL", "http://bunkers.example:8443") == "http://bunkers.example:8443"
    with pytest.raises(ImproperlyConfigured, match="without a path"):
        environment.origin("URL", "bunkers.example")
