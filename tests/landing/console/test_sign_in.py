"""Signing in, staying signed in, and rights that stay as an administrator left them."""

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.management.sql import emit_post_migrate_signal
from django.db import transaction
from django.test import Client

from tests.landing.console.support import Console

pytestmark = pytest.mark.only_on("sqlite")

PASSWORD = "a long password"


@pytest.fixture
def groups_restored(db):
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def attempt(password, forwarded_for="", browser=None, name="operator", **meta):
    form, headers = {"username": name, "password": password}, {"X-Forwarded-For": forwarded_for}
    return (browser or Client()).post("/admin/login/", form, headers=headers, **meta).status_code


def test_behind_a_proxy_a_stranger_locks_out_only_their_own_address(operator):
    statuses = [attempt("guess", f"10.0.0.{number}, 203.0.113.9:{4000 + number}") for number in range(20)]

    assert statuses == [200] * 4 + [429] * 16
    assert attempt(PASSWORD, "203.0.113.9") == 429
    assert attempt(PASSWORD, "198.51.100.7") == 302


def test_changing_addresses_gives_fifteen_guesses_and_never_locks_out_a_known_browser(operator):
    own, strangers = Client(), Client()
    Console("stranger")
    assert (attempt(PASSWORD, browser=own), attempt(PASSWORD, browser=strangers, name="stranger")) == (302, 302)
    own.post("/admin/logout/")
    strangers.post("/admin/logout/")

    statuses = [attempt("guess", f"203.0.113.{number}", strangers) for number in range(16)]

    assert statuses == [200] * 15 + [429]
    assert attempt(PASSWORD, "203.0.113.99", strangers) == 429
    assert attempt(PASSWORD, "203.0.113.1", own) == 302


def test_a_known_browser_is_locked_only_by_its_own_mistakes(operator):
    own = Client()
    attempt(PASSWORD, browser=own)
    assert [attempt("guess") for _ in range(5)][-1] == 429

    assert attempt(PASSWORD, browser=own) == 302
    assert [attempt("guess", browser=own) for _ in range(5)] == [200, 200, 200, 200, 429]


def test_a_caller_from_the_internet_cannot_name_its_own_address(operator):
    assert [attempt("guess", f"10.0.0.{number}", REMOTE_ADDR="8.8.8.8") for number in range(5)][-1] == 429


def test_behind_a_proxy_that_rewrites_the_host_the_refusal_names_the_setting(operator, settings, caplog):
    def sign_in():
        browser = Client(enforce_csrf_checks=True, headers={"Origin": "https://bunkers.example"})
        token = browser.get("/admin/login/").cookies["csrftoken"].value
        form = {"username": "operator", "password": PASSWORD, "csrfmiddlewaretoken": token}
        return browser.post("/admin/login/", form)

    refused = sign_in()
    assert (refused.status_code, b"BUNKERFLOW_PUBLIC_URL" in refused.content) == (403, True)
    assert "https://bunkers.example does not match" in caplog.text
    settings.CSRF_TRUSTED_ORIGINS = ["https://bunkers.example"]
    assert sign_in().status_code == 302


@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_a_sign_in_does_not_come_back_with_its_user(operator, flag):
    other = Console("other", "Viewer")
    for value in (False, True):
        setattr(operator.user, flag, value)
        operator.user.save()

    assert (operator.client.get("/admin/").status_code, other.client.get("/admin/").status_code) == (302, 200)


def test_a_form_opened_earlier_cannot_undo_a_change(operator, groups_restored):
    root, group = Console("root", is_superuser=True), Group.objects.get(name="Operator")
    user_page, group_page = f"auth/user/{operator.user.pk}/change/", f"auth/group/{group.pk}/change/"
    user_form = {"username": "operator", "is_staff": "on", "opened_on": root.get(user_page).input("opened_on")}
    group_form = {"name": "Operator", "opened_on": root.get(group_page).input("opened_on")}
    granted = list(group.permissions.values_list("pk", flat=True))
    root.post(user_page, **user_form)
    root.post(group_page, **group_form, permissions=granted[1:])

    assert "was changed after you opened" in root.post(user_page, **user_form, is_active="on").text
    assert "was changed after you opened" in root.post(group_page, **group_form, permissions=granted).text
    assert not User.objects.get(username="operator").is_active
    assert group.permissions.count() == len(granted) - 1


def test_migrating_grants_new_permissions_and_gives_back_nothing(groups_restored):
    operators = Group.objects.get(name="Operator")
    operators.permissions.remove(Permission.objects.get(codename="discard_letters"))
    Group.objects.get(name="Viewer").delete()
    Permission.objects.get(codename="upload_files").delete()  # as in a release that did not have it yet

    emit_post_migrate_signal(0, False, "default")

    held = set(operators.permissions.values_list("codename", flat=True))
    assert ("upload_files" in held, "discard_letters" in held) == (True, False)
    assert not Group.objects.filter(name="Viewer").exists()
