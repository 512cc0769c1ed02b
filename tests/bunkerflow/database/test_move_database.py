"""From SQLite, in this process, to a real PostgreSQL."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from django.utils import timezone

from bunkerflow.audit.sealing import sealer
from bunkerflow.database import copying, retirement
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.web.models import Identity
from ingestion.models import Mapping
from landing.lake import writer
from landing.models import LakeTie
from tests.support.postgres import Postgres
from tests.support.site import Site

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture(scope="module")
def server():
    postgres = Postgres()
    yield postgres
    postgres.remove()


@pytest.fixture
def url(db, server):
    yield server.create_database().replace("postgres@", "postgres:s3cret@")
    retirement.reopen()


def query(url, statement):
    with psycopg.connect(url) as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_everything_moves_and_the_lake_follows(api, command, url, settings, tmp_path, monkeypatch):
    api.push("a", counterparty='Ærø "\\N" 船', quantityMt="850.505")
    api.push("rejected", port="Spore")
    assert api.post("/api/v1/workflows", {"correlationId": "1", "payload": {"a": [1.5, None]}}).status == 200
    assert command("keys", "create", "desk", "--scope", "read").status == 0
    User.objects.create_user("ada").groups.add(Group.objects.first())
    Identity.objects.create(user=User.objects.get(), issuer="https://login.example", subject="1")
    Mapping.objects.create(source="a", settings="", headers=[["Mængde"]], saved_by="ada", saved_at=timezone.now())
    OutboxEntry.objects.update(traces=["a place", ""])
    sealer.catch_up()
    api.push("b")
    writer.catch_up()
    last = OutboxEntry.objects.order_by("id").last().pk
    OutboxEntry.objects.filter(pk=last).delete()

    copy, refusals = copying.copy, []

    def copy_while_another_writes(*arguments):
        with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0)) as other:
            with pytest.raises(sqlite3.OperationalError, match="locked") as refusal:
                other.execute("DELETE FROM auth_user")
            refusals.append(refusal)
        copy(*arguments)

    monkeypatch.setattr(copying, "copy", copy_while_another_writes)
    tables = command("move_database", url, "--json").json["tables"]
    assert len(refusals) == len(tables)
    assert [tables[name] for name in ("auth_user_groups", "orders_workflow", "landing_landedevent")] == [1, 1, 2]
    assert query(url, "SELECT token FROM landing_laketie") == [(LakeTie.get().token,)]
    assert query(url, "SELECT nextval('messaging_outboxentry_id_seq')") == [(last + 1,)]

    assert api.push("too late").status == 503
    assert "set DATABASE_URL" in command("reconcile").error
    assert "not empty" in command("move_database", url).error
    with Site(tmp_path / "site", url) as site:
        report = site.run_json("reconcile", BUNKERFLOW_LAKE=settings.BUNKERFLOW_LAKE)
        site.env["BUNKERFLOW_AUDIT_FOLDER"] = str(settings.BUNKERFLOW_AUDIT_FOLDER)
        # Two events, an order's step, and the acts of the key and of the move.
        assert site.run_json("audit", "checkpoint")["treeSize"] == site.run_json("audit", "verify")["treeSize"] == 5
    assert (report["ok"], report["lake"]["events"]) == (True, 2)
    assert (command("move_database", "--reopen").status, api.push("in time").status) == (0, 202)


def test_a_copy_that_differs_changes_neither_database(api, command, url, monkeypatch):
    api.push("a")
    prepared = copying._prepared
    monkeypatch.setattr(copying, "_prepared", lambda *each: "x" if each[0].name == "counterparty" else prepared(*each))
    assert "landing_landedevent differs" in command("move_database", url).error
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    assert api.push("b").status == 202


def test_a_target_with_other_tables_is_refused(command, url):
    query(url, "CREATE TABLE invoices (id int)")
    assert "not empty: it has the tables invoices" in command("move_database", url).error


def test_no_message_holds_the_password(command, url):
    faulty = [url + "_absent", url.replace("postgres:", "mysql:", 1), url.rpartition("/")[0], url + "?nonsense=1"]
    for each in [*faulty, *(url.replace("s3cret", f"12{sign}s3cret") for sign in "/#?[")]:
        ran = command("move_database", each)
        assert (ran.status, "s3cret" in ran.output + ran.error) == (1, False), each
