"""Single sign-on, against an OpenID Connect provider on loopback."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import flask
import jwt
import oidc_provider_mock
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.test import Client
from django.utils.http import urlsafe_base64_encode
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from bunkerflow.audit import people
from bunkerflow.audit.models import AuditEntry
from bunkerflow.web.models import Identity
from bunkerflow.web.sign_in import configuration
from bunkerflow.web.sign_in.provider import Refused, discover
from tests.landing.console.support import Console, Page
from tests.support.programs import eventually, find, free_port

once = pytest.mark.only_on("sqlite")

GROUP_ID = "0f6c1b2e-7d34-4a58-9c10-aabbccddeeff"
ENVIRONMENT = {
    "BUNKERFLOW_OIDC_CLIENT_ID": "console",
    "BUNKERFLOW_OIDC_CLIENT_SECRET": "a secret",
    "BUNKERFLOW_OIDC_ROLES": f"desk=Viewer, ops=Operator, {GROUP_ID.upper()}=Operator, it=Superuser, odd=Operater",
}


class Provider:
    """`alter` may change a reply's JSON, by the path that it answers."""

    def __init__(self):
        app = oidc_provider_mock.app(require_nonce=True)
        app.after_request(self._altered)
        self.alter, self.forms = {}, []
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.http = requests.Session()
        self.http.trust_env = False

    def knows(self, subject, **claims):
        self.http.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def answer(self, address, **form):
        """Returns the callback that it sends the browser to."""
        return self.http.post(address, form, allow_redirects=False).headers["Location"]

    def sign_on(self, subject="1", browser=None, **claims):
        """Returns the page that the person ends on."""
        self.knows(subject, **{"preferred_username": "person"} | claims)
        browser = browser or Client()
        return Page(browser.get(self.answer(browser.get("/admin/sign-on/").url, sub=subject), follow=True))

    def signs(self, key, published, **changes):
        """Has its tokens say something else, under a key of the test's."""

        def forge(tokens):
            claims = jwt.decode(tokens["id_token"], options={"verify_signature": False}) | changes
            return tokens | {"id_token": jwt.encode(claims, key, "RS256" if key else "none", {"kid": "own"})}

        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(published.public_key(), as_dict=True) | {"kid": "own"}
        self.alter = {"/oauth2/token": forge, "/jwks": lambda keys: {"keys": [*keys["keys"], jwk]}}

    def _altered(self, response):
        self.forms.append(flask.request.form)
        change = self.alter.get(flask.request.path)
        return flask.jsonify(change(response.json)) if change else response


@pytest.fixture(scope="module")
def _running():
    provider = Provider()
    threading.Thread(target=provider.server.serve_forever, args=[0.01], daemon=True).start()
    yield provider
    provider.server.shutdown()
    provider.server.server_close()


@pytest.fixture
def provider(_running, db, settings, monkeypatch):
    _running.alter = {}
    for name, value in (ENVIRONMENT | {"BUNKERFLOW_OIDC_ISSUER": _running.url + "/"}).items():
        monkeypatch.setenv(name, value)
        setattr(settings, name, value)
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    settings.BUNKERFLOW_OIDC_ISSUER, settings.BUNKERFLOW_OIDC_ROLES = configuration.issuer(), configuration.roles()
    return _running


@pytest.fixture(scope="module")
def keys():
    return [rsa.generate_private_key(65537, 2048) for _ in range(2)]


def roles(name="person"):
    user = people.to_json(User.objects.get(username=name))
    return user["groups"] + ["Superuser"] * user["isSuperuser"]


def is_signed_in(browser):
    return browser.get("/admin/password_change/").status_code == 200


def acts():
    return list(AuditEntry.objects.filter(actor="single sign-on").order_by("id").values_list("action", "subject"))


def test_roles_follow_the_groups_at_each_sign_on_and_every_change_is_an_act(provider, db):
    first, second = Client(), Client()
    provider.sign_on(browser=first, groups=["ops", "it", "canteen"])
    provider.sign_on(groups=["it", "ops"])
    assert (roles(), is_signed_in(first), acts()) == (["Operator", "Superuser"], True, [("add", "user person")])
    assert timedelta(hours=9) < timedelta(seconds=first.session.get_expiry_age()) <= timedelta(hours=10)

    provider.sign_on(groups=["desk"], preferred_username="renamed")
    assert (roles(), first.get("/admin/auth/user/").status_code) == (["Viewer"], 403)

    assert "None of your groups" in provider.sign_on(browser=second, groups=["canteen"]).text
    assert (roles(), is_signed_in(first), is_signed_in(second)) == ([], False, False)
    assert acts()[1:] == [("change", "user person")] * 2


@once
@pytest.mark.parametrize(
    "claims",
    [{"groups": [GROUP_ID]}, {"roles": ["ops"]}, {"groups": "ops"}, {"roles": ["ops", 7], "hasgroups": True}],
)
def test_group_ids_and_app_roles_are_groups_too(provider, claims):
    provider.sign_on(**claims)
    assert roles() == ["Operator"]


@once
@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"groups": ["OPS", "Operator", "Superuser"]}, "None of your groups"),
        ({}, "sent no groups or roles"),
        ({"_claim_names": {"groups": "src1"}}, "too many groups"),
        ({"groups": ["odd"]}, "the role Operater, which is not one of"),
    ],
)
def test_a_person_without_a_role_is_told_why_and_leaves_nothing(provider, claims, said):
    assert said in provider.sign_on(**claims).text
    assert (User.objects.count(), Session.objects.count(), acts()) == (0, 0, [])


@once
def test_groups_that_are_not_in_the_token_are_asked_for(provider):
    provider.alter = {"/userinfo": lambda info: info | {"groups": ["desk"], "sub": "2"}}
    assert "someone else" in provider.sign_on().text
    provider.alter = {"/userinfo": lambda info: info | {"groups": ["desk"]}}
    provider.sign_on()
    assert roles() == ["Viewer"]


@pytest.mark.parametrize("name", ["admin", "ADMIN", "ａdmin", "bunkerflow"])
def test_a_name_or_an_address_takes_nobody_over(provider, db, name):
    admin, browser = Console("admin", is_superuser=True, email="admin@example.com").user, Client()
    before = people.to_json(admin)

    provider.sign_on(browser=browser, groups=["desk"], preferred_username=name, email=admin.email, email_verified=True)

    user = User.objects.get(pk=browser.session["_auth_user_id"])
    assert (user.username[:-8].lower() in ("admin-", "bunkerflow-"), roles(user.username)) == (True, ["Viewer"])
    assert people.to_json(User.objects.get(pk=admin.pk)) == before


def test_any_text_can_be_a_name_and_another_issuers_subject_is_another_person(provider, db):
    provider.sign_on(groups=["desk"], preferred_username="command line\0", given_name="\0" + "x" * 500, email=["no"])
    Identity.objects.update(issuer="https://former.example")
    provider.sign_on(groups=["ops"])
    assert (roles("command_line"), roles()) == (["Viewer"], ["Operator"])


@once
@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_a_deactivated_user_stays_out_and_can_get_no_password(provider, flag):
    provider.sign_on(groups=["ops"])
    User.objects.update(**{flag: False})
    browser = Client()

    assert "has been deactivated" in provider.sign_on(browser=browser, groups=["ops"]).text
    assert "_auth_user_id" not in browser.session
    with pytest.raises(ValidationError, match="single sign-on"):
        validate_password("a long password", User.objects.get())


@once
def test_an_administrator_can_delete_such_a_user(provider):
    provider.sign_on(groups=["ops"])
    Console("admin", is_superuser=True).post(f"auth/user/{User.objects.get(username='person').pk}/delete/", post="yes")
    assert list(User.objects.values_list("username", flat=True)) == ["admin"]


@once
@pytest.mark.parametrize(
    ("key", "changes", "said"),
    [
        (0, {}, None),
        (0, {"iss": "https://other.example"}, "Invalid issuer"),
        (0, {"aud": "other"}, "Audience doesn't match"),
        (0, {"aud": ["console", "other"], "azp": "other"}, "another sign-on"),
        (0, {"nonce": "other"}, "another sign-on"),
        (0, {"exp": 1}, "expired"),
        (0, {"sub": ""}, "no usable subject"),
        (1, {}, "Signature verification failed"),
        (None, {}, "alg value is not allowed"),
    ],
)
def test_a_token_must_be_the_providers_and_for_this_sign_on(provider, keys, key, changes, said):
    provider.signs(None if key is None else keys[key], keys[0], **changes)
    page = provider.sign_on(groups=["ops"])
    assert (User.objects.count(), said is None or said in page.text) == (said is None, True)


@once
def test_a_callback_is_good_once_and_only_in_the_browser_that_began(provider):
    provider.knows("1", groups=["ops"])
    browser, other = Client(), Client()
    address = browser.get("/admin/sign-on/", {"next": "/admin/trades/?q=1"}).url
    browser.get("/admin/sign-on/")  # another tab
    callback = provider.answer(address, sub="1")

    assert "another browser" in Page(other.get(callback, follow=True)).text
    other.cookies = deepcopy(browser.cookies)
    assert browser.get(callback).url == "/admin/trades/?q=1"
    [verifier] = [form["code_verifier"] for form in provider.forms[-2:] if form]
    challenge = dict(parse_qsl(urlsplit(address).query))["code_challenge"]
    assert challenge == urlsafe_base64_encode(sha256(verifier.encode()).digest())
    assert "invalid_grant" in Page(other.get(callback, follow=True)).text


@once
@pytest.mark.parametrize("wanted", ["https://other.example/", "//other.example", "/\\other.example", "/" + "é" * 900])
def test_a_sign_on_never_leads_to_another_site_or_outgrows_its_cookie(provider, wanted):
    provider.knows("1", groups=["ops"])
    browser = Client()
    callback = provider.answer(browser.get("/admin/sign-on/", {"next": wanted}).url, sub="1")
    assert browser.get(callback).url == "/admin/"


@once
def test_the_providers_refusal_is_shown_as_text(provider):
    browser = Client()
    state = dict(parse_qsl(urlsplit(browser.get("/admin/sign-on/").url).query))["state"]
    page = Page(browser.get("/admin/sign-on/callback/", {"state": state, "error": "<b>no</b>"}, follow=True))
    assert ("refused: <b>no</b>" in page.text, "<b>no" in page.html) == (True, False)


@once
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"issuer": "https://login.example/{tenantid}/v2.0"}, "calls itself"),
        ({"token_endpoint": "ftp://127.0.0.1/token"}, "not https"),
        ({"jwks_uri": None}, "not as OpenID Connect has it"),
    ],
)
def test_a_provider_that_describes_itself_wrongly_gets_no_browser(provider, change, said):
    provider.alter = {"/.well-known/openid-configuration": lambda document: document | change}
    assert said in Page(Client().get("/admin/sign-on/", follow=True)).text


@once
def test_a_password_works_while_the_provider_is_down(provider, settings):
    settings.BUNKERFLOW_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    Console("admin", is_superuser=True)
    browser = Client()

    assert "cannot be reached" in Page(browser.get("/admin/sign-on/", follow=True)).text
    browser.post("/admin/login/", {"username": "admin", "password": "a long password"})
    assert is_signed_in(browser)


@once
def test_a_provider_that_hangs_holds_only_a_few_threads(provider):
    hanging, released = [], threading.Event()

    def hang(document):
        hanging.append(document)
        released.wait(60)
        return document

    provider.alter = {"/.well-known/openid-configuration": hang}
    with ThreadPoolExecutor(6) as threads:
        for _ in range(6):
            threads.submit(discover)
        eventually(lambda: len(hanging) == 6)
        try:
            with pytest.raises(Refused, match="slow to answer"):
                discover()
        finally:
            released.set()
    assert discover().issuer == provider.url


@once
@pytest.mark.parametrize(
    ("host", "public", "origin"),
    [
        ("a.example", [], "https://a.example"),
        ("inner:8080", ["https://a.example"], "https://a.example"),
        ("b.example", ["https://a.example", "https://b.example"], "https://b.example"),
    ],
)
def test_behind_a_proxy_the_provider_is_given_the_browsers_address(provider, settings, host, public, origin):
    settings.SECURE_PROXY_SSL_HEADER, settings.SESSION_COOKIE_SECURE = ("HTTP_X_FORWARDED_PROTO", "https"), True
    settings.CSRF_TRUSTED_ORIGINS = public

    reply = Client().get("/admin/sign-on/", headers={"Host": host, "X-Forwarded-Proto": "https"})

    assert dict(parse_qsl(urlsplit(reply.url).query))["redirect_uri"] == f"{origin}/admin/sign-on/callback/"
    assert [cookie["secure"] for cookie in reply.cookies.values()] == [True]


@once
def test_while_it_is_off_there_is_no_button_and_no_address(db):
    assert "sign-on" not in Page(Client().get("/admin/login/")).html
    assert [Client().get(f"/admin/sign-on/{rest}").status_code for rest in ("", "callback/")] == [404, 404]


@pytest.mark.parametrize(
    ("name", "value"),
    [("CLIENT_SECRET", ""), ("ISSUER", ""), ("ISSUER", "http://login.example"), ("ROLES", "ops:Operator")],
)
def test_a_setting_that_cannot_work_is_refused_by_name(monkeypatch, name, value):
    changed = {"BUNKERFLOW_OIDC_ISSUER": "https://login.example", f"BUNKERFLOW_OIDC_{name}": value}
    for each in (ENVIRONMENT | changed).items():
        monkeypatch.setenv(*each)
    with pytest.raises(ImproperlyConfigured, match=name):
        (configuration.issuer(), configuration.roles())


@once
@pytest.mark.long
def test_in_a_browser(provider, site):
    chromium = find("chromium", "Chromium (apt install chromium)")
    provider.knows("1", groups=["ops"], preferred_username="person")
    elsewhere = provider.url.replace("127.0.0.1", "localhost")  # another site, to the browser's cookies
    site.serve("--api-only", **ENVIRONMENT, BUNKERFLOW_OIDC_ISSUER=elsewhere)

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(base_url=site.api.url)
        # The provider's page names a style sheet on the internet.
        page.route(lambda url: not url.startswith((site.api.url, elsewhere)), lambda route: route.abort())
        page.goto("/admin/trades/")
        page.get_by_role("link", name="Use single sign-on").click()
        page.locator("input[name=sub]").fill("1")
        page.keyboard.press("Enter")

        expect(page).to_have_url("/admin/trades/", timeout=30_000)
        expect(page.get_by_text("person").first).to_be_attached()
