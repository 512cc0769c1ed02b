import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F
from django.test import Client
from drf_spectacular.generators import EndpointEnumerator

from bunkerflow.audit.models import AuditEntry
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.web.keys import Scope
from bunkerflow.web.models import ApiKey
from tests.support.trades import submission, trade

pytestmark = pytest.mark.usefixtures("db")
sqlite_only = pytest.mark.only_on("sqlite")

PAGE = "/admin/web/apikey/"


def keys(*arguments):
    call_command("keys", *arguments, "--json", stdout=(out := StringIO()))
    return json.loads(out.getvalue())


def holder(name, *options):
    return {"X-Api-Key": keys("create", name, *options)["key"]}


def audit():
    return list(AuditEntry.objects.order_by("id").values_list("actor", "action", "subject"))


def everything_stored():
    return str([list(model.objects.values_list()) for model in apps.get_models() if model._meta.managed])


def test_a_key_works_until_it_is_revoked_and_is_stored_nowhere(api):
    erp = holder("ERP", "--scope", "ingest")
    secret = erp["X-Api-Key"]
    assert api.post("/ingest", submission(), erp).verdict == "Accepted"
    for wrong in (secret[:-1] + ("1" if secret.endswith("0") else "0"), secret[:15], ApiKey.objects.get().digest):
        assert api.post("/ingest", submission(), {"X-Api-Key": wrong}).verdict == "api_key_invalid"
    [listed] = keys("list")["items"]
    assert listed["lastUsedAt"]
    assert secret.startswith(listed["prefix"])
    assert secret[16:] not in everything_stored() + str(listed)

    assert keys("revoke", "erp") == keys("revoke", "erp")
    reply = api.post("/ingest", submission(), erp)
    assert (reply.status, reply.verdict) == (401, "api_key_invalid")
    assert audit() == [("command line", "create", "key erp"), ("command line", "revoke", "key erp")]
    assert api.post("/ingest", submission(), holder("erp", "--scope", "ingest")).verdict == "Duplicate"


@sqlite_only
def test_the_first_key_closes_an_open_api_for_good(api, settings):
    settings.BUNKERFLOW_API_KEYS, settings.BUNKERFLOW_OPEN_WITHOUT_KEYS = [], True

    def stranger():
        return api.request("GET", "/events", headers={"X-Api-Key": None, "Host": "localhost"}).status

    assert stranger() == 200
    keys("create", "erp", "--scope", "read")
    assert stranger() == 401
    keys("revoke", "erp")
    assert stranger() == 401


@sqlite_only
def test_every_keyed_route_needs_the_one_scope_that_fits_it(api):
    holders = {scope: holder(scope, "--scope", scope) for scope in Scope.values}
    refused = 0
    for route, _, method, view in EndpointEnumerator().get_api_endpoints():
        if getattr(view.cls, "scope", None) is None:
            continue
        path = re.sub(r"\{\w+\}", "1", route)
        fitting = {"/api": "orders", "/ing": "ingest"}.get(path[:4], "read" if method == "GET" else "operate")
        fitting = "regions" if path.startswith("/api/v1/regions") else fitting
        for scope, key in holders.items():
            reply = api.request(method, path, b"not read", key)
            assert (reply.status == 403) == (scope != fitting), (method, route, scope)
            refused += reply.status == 403 and reply.error["code"] == "scope_not_allowed"
    assert refused > 40


@sqlite_only
def test_the_erps_key_cannot_write_as_the_desk(api):
    erp = holder("erp", "--scope", "ingest", "--source", "ERP, erp-test")
    lines = json.dumps(trade()).encode()
    for path, body, headers in [
        ("/ingest", submission("1", "desk"), {}),
        ("/ingest", submission("1", "desk", port="nowhere"), {}),
        ("/ingest/batch", [submission("1", "erp"), submission("1", "desk")], {}),
        ("/ingest/file?sourceSystem=desk", lines, {"Content-Type": "application/x-ndjson"}),
    ]:
        reply = api.post(path, body, erp | headers)
        assert (reply.status, reply.verdict) == (403, "source_not_allowed"), path
    assert api.all("/events") == api.all("/dead-letters") == []
    assert api.post("/ingest", submission("1", " Erp "), erp).verdict == "Accepted"


def test_a_bound_key_sees_and_mends_only_its_own_source(api):
    for source in "erp", "desk":
        api.push("good", source, port={"erp": "SGSIN", "desk": "NLRTM"}[source])
        api.push("bad", source, product="tar")
        api.post("/aliases", {"field": "port", "spelling": "x", "value": "SGSIN", "sourceSystem": source})
    erp = holder("erp", "--scope", "read,operate", "--source", "erp")
    desks = DeadLetter.objects.get(source="desk").pk

    for path in "/events", "/trades", "/trades?format=csv", "/dead-letters", "/dead-letters/groups", "/aliases":
        assert b"desk" in api.get(path).content
        content = api.request("GET", path, headers=erp).content
        assert (b"erp" in content, b"desk" in content) == (True, False), path
    assert [row["port"] for row in api.request("GET", "/trades/summary", headers=erp).data["items"]] == ["SGSIN"]

    for request in [
        *(f"GET /{path}?sourceSystem=desk" for path in ("events", "trades", "trades/summary", "dead-letters")),
        *["GET /trades/desk/good", "GET /trades/desk/absent", "GET /audit", f"GET /dead-letters/{desks}"],
        *[f"POST /dead-letters/{desks}/replay", f"POST /dead-letters/{desks}/discard"],
    ]:
        assert api.request(*request.split(), headers=erp).status == 403, request
    assert api.post("/dead-letters/replay", {"patch": {"product": "MGO"}}, erp).data["resolved"] == 1
    assert DeadLetter.objects.get(state="open").source == "desk"
    assert audit()[-1][:2] == ("key erp", "replay")


def test_racing_requests_share_one_rate(api):
    slow, other = holder("slow", "--scope", "read", "--rate", "3"), holder("other", "--scope", "read", "--rate", "1")

    def call(key):
        try:
            return api.request("GET", "/events", headers=key)
        finally:
            connection.close()

    def after(seconds):
        ApiKey.objects.update(rate_used_until=F("rate_used_until") - timedelta(seconds=seconds))
        return [call(slow).status for _ in range(4)]

    with ThreadPoolExecutor(8) as pool:
        replies = sorted(pool.map(call, [slow] * 8), key=lambda reply: reply.status)
    assert [reply.status for reply in replies] == [200] * 3 + [429] * 5
    assert replies[-1].error["code"] == "rate_limited"
    assert [call(other).status, call(other).status] == [200, 429]

    wait = int(call(slow).headers["Retry-After"])
    assert 1 <= wait <= 20
    assert after(wait) == [200, 429, 429, 429]
    assert after(3600) == [200, 200, 200, 429]


@sqlite_only
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "erp", "--scope", "read"], "A key named erp exists"),
        (["create", "a b", "--scope", "read"], "cannot name a key"),
        (["create", "a", "--scope", "write"], "--scope: 'write' is not a scope. They are ingest, read"),
        (["create", "a", "--scope", "read", "--source", "ærø"], "--source: 'ærø' cannot name a source"),
        (["create", "a", "--scope", "read", "--source", ""], "--source is empty"),
        (["create", "a", "--scope", "read", "--source", ","], "cannot name a source"),
        (["create", "a", "--scope", "read", "--rate", "0"], "--rate: "),
        (["create", "a"], "required: --scope"),
        (["revoke", "sap"], "no key named 'sap'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(arguments, message):
    keys("create", "erp", "--scope", "read")
    with pytest.raises(CommandError, match=message):
        keys(*arguments)
    assert len(audit()) == 1


def browser(*permissions):
    user = User.objects.create_user("-".join(["user", *permissions]), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=[f"{name}_apikey" for name in permissions]))
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def test_the_admin_shows_a_new_key_once_and_revokes_it(api):
    admin = browser("view", "add", "change")
    form = {"name": "erp", "scopes": ["ingest"], "bound_to": "erp", "rate": "600"}
    assert admin.get(f"{PAGE}add/").status_code == 200
    created = admin.post(f"{PAGE}add/", form)
    secret = re.search(r"bf_\w{61}", created.text)[0]
    assert "no-store" in created["Cache-Control"]
    assert "A key named erp exists" in admin.post(f"{PAGE}add/", form).text
    key = ApiKey.objects.get()
    assert (key.scopes, key.sources, key.rate) == (["ingest"], ["erp"], 600)
    assert api.post("/ingest", submission("1", "erp"), {"X-Api-Key": secret}).status == 202

    for page in admin.get(PAGE), admin.get(f"{PAGE}{key.pk}/change/"):
        assert (key.prefix in page.text, secret in page.text, key.digest in page.text) == (True, False, False)
    assert secret not in everything_stored() + str(admin.cookies)
    assert admin.post(f"{PAGE}{key.pk}/change/", form).status_code == 403
    assert admin.post(f"{PAGE}{key.pk}/delete/", {"post": "yes"}).status_code == 403

    viewer, revoke = browser("view"), {"action": "revoke", "_selected_action": key.pk}
    assert viewer.post(f"{PAGE}add/", form | {"name": "mine"}).status_code == 403
    revoke["confirmed"] = admin.post(PAGE, revoke).context["fingerprint"]
    viewer.post(PAGE, revoke)
    admin.post(PAGE, revoke)
    assert api.post("/ingest", submission("1", "erp"), {"X-Api-Key": secret}).status == 401
    assert audit() == [("user-view-add-change", action, "key erp") for action in ("create", "revoke")]
