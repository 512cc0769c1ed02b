import json
import shutil
from pathlib import Path

import pytest
from azure.storage.blob import generate_container_sas
from django.db import connection

from bunkerflow.database import retirement
from bunkerflow.runtime import roles
from bunkerflow.runtime.models import Lease
from landing.models import LandedEvent
from tests.conftest import empty_tables
from tests.landing.lake.test_object_storage import KEY, azurite, container, point_at  # noqa: F401

sqlite_only = pytest.mark.only_on("sqlite")


@pytest.fixture
def used(api, command):
    api.push()
    roles.catch_up()
    command("audit", "checkpoint")


def test_a_sound_installation_passes_and_is_left_as_it_was(used, doctor, command, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}, Lease.objects.count()

    before = state()
    assert {name: each for name, each in doctor().items() if not each.startswith("ok: ")} == {}
    assert "ok      Migrations: The schema is this version's.\n" in command("doctor").output
    assert state() == before


@sqlite_only
@pytest.mark.first_start
def test_before_the_first_start_it_makes_no_file_and_a_wrong_setting_is_still_json(site):
    assert site.run_json("doctor")["ok"]
    done = site.run("doctor", "--json", DATABASE_URL="postgres://user:1234/hunter2@127.0.0.1/db")
    assert (done.returncode, json.loads(done.stdout)["checks"][0]["status"]) == (1, "failed")
    assert "hunter2" not in done.stdout + done.stderr
    assert list(site.folder.iterdir()) == []


@sqlite_only
def test_every_mistake_in_the_settings_is_told_at_once(doctor, configure, settings, monkeypatch):
    configure("[sources.erp]\ndecimel = ','")
    monkeypatch.setenv("BUNKERFLOW_API_KEY", "hunter2")
    settings.KAFKA_BOOTSTRAP_SERVERS, settings.BUNKERFLOW_LAKE = ["kafka://broker"], "ftp://user:hunter2@host/lake"
    found = doctor()
    assert "sources.erp.decimel: unknown key" in found["Configuration"]
    assert "Did you mean BUNKERFLOW_API_KEYS?" in found["Variables"]
    assert found["Settings"].startswith("failed: KAFKA_BOOTSTRAP_SERVERS must be")
    assert found["Lake"].startswith("failed: BUNKERFLOW_LAKE must be")


@sqlite_only
@pytest.mark.long
def test_a_schema_of_another_version_is_named(doctor):
    def rename(old, new):
        connection.cursor().execute("UPDATE django_migrations SET app = %s WHERE app = %s", [new, old])

    rename("sessions", "elsewhere")
    try:
        assert doctor()["Migrations"].startswith("warning: 1 are pending")
        connection.cursor().execute(
            "INSERT INTO django_migrations VALUES (9999, 'landing', '9999_later', '2030-01-01')"
        )
        assert "of a later version" in doctor()["Migrations"]
    finally:
        connection.cursor().execute("DELETE FROM django_migrations WHERE id = 9999")
        rename("elsewhere", "sessions")


@sqlite_only
def test_a_database_that_was_moved_fails(doctor):
    retirement.retire()
    try:
        assert "moved to PostgreSQL" in doctor()["Database"]
    finally:
        retirement.reopen()


@pytest.mark.only_on("postgres")
@pytest.mark.parametrize(
    ("options", "cause"),
    [("-c default_transaction_read_only=on", "takes no writes"), ("-c role=pg_read_all_data", "lacks rights on")],
)
def test_a_postgresql_user_who_cannot_write_fails(doctor, monkeypatch, options, cause):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "options", options)  # for the checks' own connections
    assert cause in doctor()["Database"]


@sqlite_only
def test_a_lake_that_cannot_be_written_or_is_not_this_databases_is_named(used, doctor, settings, tmp_path):
    own = settings.BUNKERFLOW_LAKE
    settings.BUNKERFLOW_LAKE = str(tmp_path / "unmounted")
    assert doctor()["Lake"].startswith("warning: This is not the lake as the database left it")
    Path(settings.BUNKERFLOW_LAKE).touch()
    assert "Not a directory" in doctor()["Lake"]

    settings.BUNKERFLOW_LAKE = own
    assert LandedEvent.objects.exists()
    empty_tables()
    found = doctor()
    assert "has events, and the database has none" in found["Lake"]
    assert "older than the last checkpoint" in found["Audit log"]


@sqlite_only
def test_a_signing_key_that_is_missing_malformed_or_another_fails(used, doctor, settings):
    for keys, cause in [(["hunter2"], "128 hex digits"), (["ab" * 64], "Check BUNKERFLOW_AUDIT_FOLDER and its keys")]:
        settings.BUNKERFLOW_AUDIT_KEYS = keys
        assert cause in doctor()["Audit log"]
    settings.BUNKERFLOW_AUDIT_KEYS = []
    shutil.rmtree(settings.BUNKERFLOW_AUDIT_FOLDER)
    assert doctor()["Audit log"].startswith("failed: There is no signing key")


@sqlite_only
@pytest.mark.long
def test_a_bucket_is_tried_with_its_key_and_left_empty(doctor, azurite, container, point_at):  # noqa: F811
    assert doctor()["Lake"] == "ok: abfs://trades/bunkers/lake can be read and written. Dates: 0."
    assert list(container.list_blob_names()) == []
    sas = generate_container_sas("lake", "trades", KEY, permission="rl", expiry="2999-01-01")
    point_at(f"BlobEndpoint=http://127.0.0.1:{azurite}/lake;SharedAccessSignature={sas}")
    refusal = doctor()["Lake"]
    assert (refusal.startswith("failed: "), "sig=" in refusal) == (True, False)
