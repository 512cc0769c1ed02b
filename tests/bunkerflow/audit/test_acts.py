"""What changes data, rights or configuration is an act."""

import json
from pathlib import Path

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from bunkerflow.audit.models import AuditEntry
from tests.bunkerflow.audit.support import push


def acts():
    return list(AuditEntry.objects.order_by("id").values_list("actor", "action", "subject"))


def test_repairs_rebuilds_and_prunes_are_acts(api, command):
    push(api, 1)
    for arguments in ["reconcile"], ["reconcile", "--repair"], ["write_lake", "--rebuild"], ["prune"]:
        assert command(*arguments).status == 0
    assert [action for _, action, _ in acts()] == ["repair", "rebuild", "prune"]


def test_users_and_passwords_are_acts_by_command_and_ones_own_too(command, monkeypatch):
    command("createsuperuser", "--no-input", "--username", "olga", "--email", "")
    monkeypatch.setattr("getpass.getpass", lambda prompt: "first-Secret-1")
    call_command("changepassword", "olga")
    (browser := Client()).force_login(User.objects.get(), "django.contrib.auth.backends.ModelBackend")
    new = {"new_password1": "second-Secret-2", "new_password2": "second-Secret-2"}
    assert browser.post("/admin/password_change/", {"old_password": "wrong", **new}).status_code == 200
    assert browser.post("/admin/password_change/", {"old_password": "first-Secret-1", **new}).status_code == 302
    assert [act[1:] for act in acts()] == [("add", "user olga"), *[("set password", "user olga")] * 2]
    assert "olga" in acts()[2][0]
    assert "Secret" not in str(list(AuditEntry.objects.values()))


def test_a_changed_configuration_is_an_act_without_its_secrets(command, configure, settings):
    text = '[sources.erp.pull]\nurl = "https://erp.example/trades?tenant=hush"\nevery_seconds = 45\n'
    configure(text)
    command("report")
    command("report")
    Path(settings.BUNKERFLOW_CONFIG).write_text(text.replace("45", "60"))
    command("report")
    _, change = AuditEntry.objects.order_by("id")
    pulls = [json.loads(side)["settings"]["sources"]["erp"]["pull"] for side in (change.before, change.after)]
    assert [pull["every_seconds"] for pull in pulls] == [45, 60]
    assert "hush" not in change.after
