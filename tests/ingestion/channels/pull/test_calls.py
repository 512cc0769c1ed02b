"""Logging in, being turned away, and servers that are slow, large or gone."""

import gzip
import time
from base64 import b64encode
from datetime import timedelta
from itertools import count, repeat

import pytest
from django.utils import timezone

from ingestion.channels import pull
from ingestion.models import PullRun
from tests.ingestion.channels.pull.server import HANG_UP, Answer, rows
from tests.support.programs import free_port

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("ERP_ID", "søren")
    monkeypatch.setenv("ERP_SECRET", "hunter2+\n")


def oauth(server):
    variables = 'client_id_env = "ERP_ID", client_secret_env = "ERP_SECRET"'
    return f'auth = {{ kind = "oauth2", token_url = "{server.url}/token", scope = "read", {variables} }}'


def basic(text):
    return f"Basic {b64encode(text.encode()).decode()}"


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ('kind = "bearer", token_env = "ERP_SECRET"', "Authorization", "Bearer hunter2+"),
        ('kind = "header", name = "X-Token", value_env = "ERP_SECRET"', "X-Token", "hunter2+"),
        ('kind = "basic", user_env = "ERP_ID", password_env = "ERP_SECRET"', "Authorization", basic("søren:hunter2+")),
    ],
    ids=["bearer", "header", "basic"],
)
def test_credentials_are_sent_and_never_shown(erp, server, monkeypatch, tmp_path, caplog, auth, header, value):
    (tmp_path / "netrc").write_text("default login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    erp.set(f'auth = {{ {auth} }}\nheaders = {{ Prefer = "odata.maxpagesize=500" }}', path="/trades?key=hunter3")
    server.answer = lambda request: Answer({"error": f"{request.headers[header]} is locked"}, 401)

    message = erp.failure()
    [request] = server.requests
    assert (request.headers[header], request.headers["Prefer"]) == (value, "odata.maxpagesize=500")
    assert "HTTP 401 Unauthorized. Check the credentials" in message
    assert "*** is locked" in message
    assert "hunter" not in message + caplog.text


@pytest.mark.parametrize(("value", "message"), [("", "is not set"), ("a\nb", "must hold one line of ASCII")])
def test_an_unusable_secret_is_named(erp, server, monkeypatch, value, message):
    monkeypatch.setenv("ERP_SECRET", value)
    erp.set('auth = { kind = "bearer", token_env = "ERP_SECRET" }')
    failure = erp.failure()
    assert "ERP_SECRET" in failure
    assert message in failure
    assert server.requests == []


@pytest.mark.parametrize(("expires_in", "tokens", "refusals"), [(3600, 2, 1), ("1e-9", 4, 0)])
def test_a_token_is_renewed_in_mid_run(erp, server, expires_in, tokens, refusals):
    erp.set(f'paging = {{ kind = "page", first = 1 }}\n{oauth(server)}')
    uses, refused = [], []

    def answer(request):
        if request.path == "/token":
            form = {"grant_type": "client_credentials", "client_id": "søren", "client_secret": "hunter2+"}
            assert request.form == form | {"scope": "read"}
            uses.append(0)
            return {"access_token": f"token-{len(uses)}", "expires_in": expires_in}
        uses[-1] += 1
        if request.headers["Authorization"] != f"Bearer token-{len(uses)}" or uses[-1] > 2:
            refused.append(request)
            return Answer(status=401)
        return rows(1, 2, 3)[int(request.query["page"]) - 1 :][:1]

    server.answer = answer
    assert erp.counts() == (3, 0, 0)
    assert (len(uses), len(refused)) == (tokens, refusals)


def test_a_token_server_may_want_further_fields(erp, server):
    erp.set(oauth(server).replace("scope", 'audience = "a", resource = "r", form = { account_id = "7" }, scope'))
    server.answers({"access_token": "t"}, rows(1))
    assert erp.counts() == (1, 0, 0)
    assert server.requests[0].form.items() >= {"audience": "a", "resource": "r", "account_id": "7"}.items()


def test_an_error_under_a_200_is_quoted_without_the_credentials(erp, server):
    erp.set('records = "rows"\nauth = { kind = "bearer", token_env = "ERP_SECRET" }')
    server.answers({"rows": [], "error": "hunter2+ is locked"})
    assert 'at $.error: "*** is locked"' in erp.failure()


def test_a_token_server_may_want_the_secret_in_a_header(erp, server):
    erp.set(oauth(server))
    server.answers(Answer({"error": "invalid_client"}, 401), {"access_token": "t"}, rows(1))
    assert erp.counts() == (1, 0, 0)
    assert server.requests[1].headers["Authorization"] == basic("s%C3%B8ren:hunter2%2B")
    assert "client_secret" not in server.requests[1].form


@pytest.mark.parametrize(
    ("answers", "message", "calls"),
    [
        ([Answer({"error": "invalid_client"}, 401)], "/token answered HTTP 401", 2),
        ([b"<html>"], "no usable access_token", 1),
        ([{"access_token": None}], "no usable access_token", 1),
        ([{"access_token": "abc"}, Answer(status=401)] * 2, "/trades answered HTTP 401", 4),
    ],
)
def test_a_refused_login_is_not_tried_for_ever(erp, server, answers, message, calls):
    erp.set(oauth(server))
    server.answers(*answers)
    assert message in erp.failure()
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "7"}),
        (503, {"Retry-After": "Sat, 01 Aug 2026 08:00:07 GMT", "Date": "Sat, 01 Aug 2026 08:00:00 GMT"}),
    ],
)
def test_retry_after_is_waited_out(erp, server, pauses, status, headers):
    server.answers(Answer(status=status, headers=headers), rows(1))
    assert erp.counts() == (1, 0, 0)
    assert pauses == [7]


def test_a_long_retry_after_ends_the_run_and_holds_the_schedule(erp, server, pauses):
    server.answers(Answer(status=429, headers={"Retry-After": "9" * 400}), rows(1))
    [job] = pull.jobs()
    job.run()
    job.run()
    run = PullRun.objects.get()
    assert "Its Retry-After asks for no call before" in run.message
    assert timedelta(hours=23) < run.retry_at - timezone.now() < timedelta(hours=25)
    assert (len(server.requests), pauses) == (1, [])

    PullRun.objects.update(retry_at=timezone.now())
    job.run()
    assert erp.landed == [1]


def test_passing_trouble_is_tried_again(erp, server):
    cut_short = Answer(b"[", headers={"Content-Length": "99"})
    server.answers(HANG_UP, Answer(status=502, headers={"Retry-After": "soon"}), cut_short, rows(1))
    assert erp.counts() == (1, 0, 0)


@pytest.mark.parametrize(("status", "calls"), [(500, 5), (429, 5), (404, 1)])
def test_lasting_trouble_ends_the_run(erp, server, status, calls):
    server.answers(Answer(b"no\0\x1b[2J luck" + b"!" * 999, status))
    message = erp.failure()
    assert f"HTTP {status}" in message
    assert "It said: no\\x00\\x1b[2J luck" in message
    assert len(message) < 500
    assert len(server.requests) == calls


def test_a_server_that_is_not_there(erp, configure):
    url = f"http://127.0.0.1:{free_port()}/trades"
    configure(f'sources.erp.pull.url = "{url}?key=hunter2"')
    assert erp.failure() == f"The connection to {url} failed: Connection refused."


def test_a_server_that_does_not_speak_tls(erp, server, configure):
    configure(f'sources.erp.pull = {{ url = "{server.url.replace("http", "https")}", timeout_seconds = 1 }}')
    assert erp.run().outcome == "failed"
    assert server.requests == []


def test_a_redirect_on_the_same_origin_is_followed_but_not_for_ever(erp, server):
    moved = Answer(status=307, headers={"Location": "/v2"})
    server.answers(moved, rows(1), moved)
    assert erp.counts() == (1, 0, 0)
    assert "redirects more than 5 times" in erp.failure()


@pytest.mark.parametrize("manner", ["silent", "dripping"])
def test_a_slow_server_times_out(erp, server, manner):
    erp.set("timeout_seconds = 0.2")
    drips = (time.sleep(0.02) or b" " for _ in count())
    server.answer = lambda request: drips if manner == "dripping" else server.released.wait() and HANG_UP
    assert "timed out: no whole reply within 0.2 s" in erp.failure()


@pytest.mark.parametrize(
    "answer",
    [
        Answer(repeat(b" " * 65536)),
        Answer(repeat(b" " * 65536), 302, {"Location": "/elsewhere"}),
        Answer(gzip.compress(b" " * 2**21), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["endless", "endless redirect", "packed"],
)
def test_a_reply_past_the_size_limit_is_refused(erp, server, answer):
    erp.set("max_reply_mib = 1")
    server.answers(answer)
    assert "larger than the limit of 1 MiB" in erp.failure()


def test_a_packed_reply_is_read(erp, server):
    server.answers(Answer(gzip.compress(b"[" + b" " * 300_000 + b"7]"), headers={"Content-Encoding": "gzip"}))
    assert erp.counts() == (0, 0, 1)
