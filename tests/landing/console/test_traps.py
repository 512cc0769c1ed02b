"""What one wrong or doubled click must not do."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client

from bunkerflow.audit.models import AuditEntry
from bunkerflow.management import welcome
from bunkerflow.web import repeated_forms
from bunkerflow.web.keys import named
from bunkerflow.web.models import ApiKey, FormReply
from tests.landing.console.support import Console, Page, address, open_letter, reject
from tests.landing.console.test_sign_in import PASSWORD, attempt

NEW = "quite another phrase"
KEYS, NEW_KEY = "web/apikey/", "/admin/web/apikey/add/"
RIGHTS = {"username": "administrator", "is_active": "on", "is_staff": "on", "is_superuser": "on"}
sqlite_only = pytest.mark.only_on("sqlite")


@pytest.fixture
def admin(db):
    return Console("administrator", is_superuser=True)


def without(right):
    return {name: value for name, value in RIGHTS.items() if name != right}


def at_once(*calls):
    def run(call):
        start.wait()
        try:
            return call()
        finally:
            connection.close()

    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def token(console, path):
    return {"csrfmiddlewaretoken": console.get(path).input("csrfmiddlewaretoken")}


def twin(console):
    """The same browser, before it has heard any reply."""
    client = Client()
    client.cookies = deepcopy(console.client.cookies)
    return client


def shown_key(response):
    return re.search("bf_[0-9a-f_]{61}", response.content.decode())[0]


@sqlite_only
@pytest.mark.parametrize(
    ("path", "form"),
    [
        *(("{}/change/", without(right)) for right in ("is_active", "is_staff", "is_superuser")),
        ("{}/delete/", {"post": "yes"}),
        ("", {"action": "delete_selected", "post": "yes"}),
        ("{}/password/", {"usable_password": "false", "unset-password": "1"}),
    ],
)
def test_the_last_administrator_stays_one(admin, path, form):
    User.objects.create_superuser("departed", password=PASSWORD, is_active=False)
    path, form = f"auth/user/{path.format(admin.user.pk)}", form | {"_selected_action": admin.user.pk}

    page = admin.post(path, **form)

    assert "would leave no administrator" in page.text
    assert "uccessfully" not in page.text
    assert not AuditEntry.objects.exists()
    assert attempt(PASSWORD, name="administrator") == 302
    assert admin.get("auth/user/").context["cl"].result_count == 2

    Console("second", is_superuser=True)
    admin.post(path, **form)
    assert AuditEntry.objects.count() == 1


def test_two_administrators_cannot_remove_each_other(admin):
    other = Console("other", is_superuser=True)

    def removal(by, of):
        return lambda: by.post(f"auth/user/{of.user.pk}/change/", username=of.user.username)

    at_once(removal(admin, other), removal(other, admin))

    assert User.objects.filter(is_active=True, is_superuser=True).count() == 1


@sqlite_only
def test_no_page_takes_the_name_as_the_password(admin):
    name, own = "Administrator", f"auth/user/{admin.user.pk}"
    refused = [
        admin.post("auth/user/add/", username="bunkerclerk", password1="bunkerclerk", password2="bunkerclerk"),
        admin.post(f"{own}/password/", password1=name, password2=name),
        admin.post("password_change/", old_password=PASSWORD, new_password1=name, new_password2=name),
    ]
    clerk = User.objects.create_user("clerk", password="bunkerclerk")
    refused.append(admin.post(f"auth/user/{clerk.pk}/change/", username="bunkerclerk"))

    assert all("must not be the user's name" in page.text for page in refused)
    assert not AuditEntry.objects.exists()


@sqlite_only
def test_no_command_takes_the_name_as_the_password(command, monkeypatch, settings):
    settings.BUNKERFLOW_ADMIN_PASSWORD = "admin"
    with pytest.raises(CommandError, match="BUNKERFLOW_ADMIN_PASSWORD"):
        welcome.create_first_admin()
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "bunkerclerk")
    assert command("createsuperuser", "--noinput", "--username", "bunkerclerk", "--email", "a@b.example")[0] == 1
    assert not User.objects.exists()

    User.objects.create_user("bunkerclerk", password=PASSWORD)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "bunkerclerk")
    with pytest.raises(CommandError, match="Aborting"):
        call_command("changepassword", "bunkerclerk")
    assert User.objects.get().check_password(PASSWORD)


@sqlite_only
@pytest.mark.parametrize("route", ["page", "command"])
def test_a_new_password_lifts_the_locks_of_that_user_alone(admin, operator, monkeypatch, route):
    for name in ["operator", "administrator"] * 5:
        attempt("guess", name=name)
    assert attempt(PASSWORD) == 429

    if route == "page":
        admin.post(f"auth/user/{operator.user.pk}/password/", password1=NEW, password2=NEW)
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
        call_command("changepassword", "operator")

    assert (attempt(NEW), attempt(PASSWORD, name="administrator")) == (302, 429)


def test_a_double_click_on_a_new_key_shows_that_key_twice_and_stores_it_nowhere(admin):
    form = token(admin, f"{KEYS}add/") | {"name": "erp", "scopes": "read"}

    replies = at_once(*[lambda browser=twin(admin): browser.post(NEW_KEY, form) for _ in range(3)])  # noqa: B008

    (key,) = set(map(shown_key, replies))
    assert named.find(key.encode()) == ApiKey.objects.get()
    assert key.encode() not in bytes(FormReply.objects.get().sealed)
    assert "no-store" in replies[-1]["Cache-Control"]


@sqlite_only
def test_a_reply_is_repeated_only_to_its_own_session_and_for_a_while(admin, monkeypatch):
    form = token(admin, f"{KEYS}add/") | {"name": "erp", "scopes": "read"}
    key = shown_key(admin.client.post(NEW_KEY, form))

    assert key not in Page(Console("other", is_superuser=True).client.post(NEW_KEY, form)).html
    assert Client().post(NEW_KEY, form).status_code == 302
    monkeypatch.setattr(repeated_forms, "KEPT_FOR", timedelta(0))
    assert "A key named erp exists" in Page(admin.client.post(NEW_KEY, form)).text
    assert FormReply.objects.count() == 1


@sqlite_only
def test_a_repeat_hears_what_the_first_sending_did_even_if_that_reply_was_lost(api, operator):
    reject(1, port="Spore")
    path = address(open_letter(api))
    discard = token(operator, path) | {"step": "discard", "reason": "A test"}
    twin(operator).post(f"/admin/{path}", discard)

    assert "Discarded. This record will not land" in operator.post(path, **discard).text
    operator.post(path, step="reopen")
    operator.post(path, **discard)
    assert open_letter(api)
    operator.post(path, **discard | token(operator, path))
    assert [entry["action"] for entry in api.all("/audit")] == ["discard", "reopen", "discard"]


@sqlite_only
def test_changing_ones_password_twice_keeps_one_signed_in(admin):
    form = token(admin, "password_change/") | {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW}
    twin(admin).post("/admin/password_change/", form)

    assert "Your password was changed" in admin.post("password_change/", **form).text


@sqlite_only
def test_another_file_under_the_same_name_is_no_repeat(operator):
    form = token(operator, "upload/") | {"source": "agent", "step": "import"}
    for content in (b"a,b\n1,2\n", b"a,b\n1,2\n", b"a,b\n1,3\n"):
        operator.post("upload/", file=SimpleUploadedFile("a.csv", content), **form)

    assert FormReply.objects.count() == 2


def test_revoking_asks_first_and_again_if_the_selection_has_grown(admin):
    def add(name):
        admin.client.post(NEW_KEY, {"name": name, "scopes": "read"})

    add("erp"), add("desk")
    form = {"action": "revoke", "select_across": "1", "_selected_action": ApiKey.objects.first().pk}
    question = admin.post(KEYS, index="0", **form)
    assert "Revoke 2 API keys?" in question.text
    add("late")

    question = admin.post(KEYS, confirmed=question.input("confirmed"), **form)
    assert "Revoke 3 API keys? The selection changed" in question.text
    assert ApiKey.objects.filter(revoked_at=None).count() == 3
    assert "Revoked 3 keys" in admin.post(KEYS, confirmed=question.input("confirmed"), **form).text
    assert "nothing to revoke" in admin.post(KEYS, **form).text
