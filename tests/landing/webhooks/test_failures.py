"""Whatever an endpoint does, no message is lost, it is not hammered, and its address stays secret."""

import time
from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from bunkerflow.messaging.models import OutboxEntry
from ingestion import config
from landing.webhooks.models import Endpoint
from tests.landing.webhooks.support import ids, work, work_after_the_pause
from tests.support.programs import free_port
from tests.support.receiver import SECRET, Receiver


def pause():
    return (Endpoint.objects.get().paused_until - timezone.now()).total_seconds()


def dripping(start):
    def answer(connection):
        connection.write(start)
        while True:
            connection.write(b"a")
            time.sleep(0.01)

    return answer


def test_pauses_grow_and_then_all_arrives_in_order_under_the_same_ids(api, receiver, start):
    start(receiver.section())
    api.push("1"), api.push("2"), api.push("3")
    receiver.answers += [200, *[503] * 11]

    pauses = [work_after_the_pause() or pause() for _ in range(11)]
    work()
    assert len(receiver.calls) == 12
    work_after_the_pause()

    assert pauses[0] <= 1 and 7 < pauses[4] <= 16 and 149 < pauses[10] <= 300  # noqa: PT018
    assert ids(receiver.heard()) == ["1", "2", "3"]
    assert len({call.headers["webhook-id"] for call in receiver.calls}) == 3
    assert (Endpoint.objects.get().failures, api.all("/dead-letters")) == (0, [])


@pytest.mark.parametrize(("asked", "seconds"), [("120", 120), (timedelta(hours=1), 3600), ("9" * 400, 24 * 3600)])
def test_retry_after_is_heeded(api, receiver, start, asked, seconds):
    start(receiver.section())
    api.push()
    header = asked if isinstance(asked, str) else format_datetime(timezone.now() + asked)
    receiver.answers.append((429, {"Retry-After": header}))

    work()

    assert pause() == pytest.approx(seconds, abs=30)


def test_gone_stops_the_sending_and_keeps_the_message(api, receiver, start):
    start(receiver.section())
    api.push()
    receiver.answers.append(410)

    work()

    assert (pause() > 10**9, Endpoint.objects.get().waiting.count()) == (True, 1)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_no_delivery_and_is_not_followed(api, receiver, start, status):
    start(receiver.section())
    api.push()
    with Receiver() as elsewhere:
        receiver.answer = lambda call: (status, {"Location": elsewhere.url})
        work()

    assert (elsewhere.calls, Endpoint.objects.get().waiting.count()) == ([], 1)
    assert "not followed" in Endpoint.objects.get().last_error


def test_one_message_that_is_always_refused_lets_the_others_pass_and_is_tried_later(api, receiver, start):
    start(receiver.section())
    api.push("odd"), api.push("plain")
    receiver.answer = lambda call: 422 if b"odd" in call.body else 200

    for _ in range(5):
        work_after_the_pause()
    assert (ids(receiver.heard()), len(receiver.calls)) == (["plain"], 6)

    receiver.answer = lambda call: 200
    OutboxEntry.objects.exclude(not_before=None).update(not_before=timezone.now())
    work()
    assert ids(receiver.heard()) == ["odd"]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (dripping(b"HTTP/1.1 "), "did not answer within 0.3 s"),
        (dripping(b"HTTP/1.1 503 Away\r\nX-Slow: "), "HTTP 503"),
        (dripping(b"HTTP/1.1 200 OK\r\n\r\n"), ""),
        (dripping(b"HTTP/1.1 200 OK\r\nContent-Length: 4000\r\n\r\n"), ""),
        (lambda connection: None, "The connection failed"),
        (lambda connection: connection.write(b"Cannot POST /hooks/T0KEN\r\n"), "The connection failed"),
        (lambda connection: connection.write(b"HTTP/1.1 404 T0KEN\r\nT0KEN\r\n\r\n/hooks/T0KEN"), "HTTP 404"),
    ],
)
def test_a_slow_endless_or_garbled_reply_ends_and_is_not_quoted(api, receiver, start, caplog, answer, error):
    start(receiver.section() + ("timeout_seconds = 0.3" if answer.__name__ == "answer" else ""))
    api.push()
    receiver.answers.append(answer)

    work()

    endpoint = Endpoint.objects.get()
    assert (error in endpoint.last_error, endpoint.waiting.exists()) == (True, bool(error))
    assert ("webhook_failed" in caplog.text) == bool(error)
    assert "T0KEN" not in caplog.text + endpoint.last_error


def test_an_address_is_kept_out_of_the_audit_log_and_of_errors(api, receiver, start):
    receiver.url = f"http://127.0.0.1:{free_port()}/services/T0KEN?sig=T0KEN"
    start(receiver.section())
    api.push()

    work()

    assert Endpoint.objects.get().last_error == "The connection failed: Connection refused."
    assert b"127.0.0.1" in api.get("/audit").content
    assert b"T0KEN" not in api.get("/audit").content


@pytest.mark.parametrize(
    ("secret", "error"), [("", "is not set"), ("T0KEN, as words!", "base64"), ("whsec_", "base64")]
)
def test_without_a_usable_secret_nothing_is_sent_unsigned_or_lost(api, receiver, start, monkeypatch, secret, error):
    monkeypatch.setenv("HOOK_SECRET", secret)
    start(receiver.section())
    api.push()

    work()
    said = Endpoint.objects.get().last_error
    assert (receiver.calls, "HOOK_SECRET" in said, error in said, "T0KEN" in said) == ([], True, True, False)

    monkeypatch.setenv("HOOK_SECRET", SECRET)
    work_after_the_pause()
    assert ids(receiver.heard()) == ["1"]


@pytest.mark.parametrize(
    ("section", "error"),
    [
        ('url = "https://a.example/T0KEN"', "secret_env is needed"),
        ('url = "https://a.example"\nsecret_env = "whsec_T0KEN+/="', "name, not its value"),
        ('url = "a.example/T0KEN"\nformat = "slack"', "https://HOST"),
        ('url = "https://a.example:T0KEN/"\nformat = "slack"', "https://HOST"),
        ('url = "https://me:T0KEN@a.example"\nformat = "slack"', "password"),
        ('url_env = "URL"\nformat = "teams"\nkinds = ["trades"]', "only alerts"),
        ('url_env = "URL"\nsecret_env = "S"\nkinds = ["trade"]', "'trades', 'breaks' or 'alerts'"),
        ('format = "slack"', "either url or url_env"),
        ('url = "smtp://a.example"\nformat = "email"', "needs to and sender"),
        ('url = "smtp://a.example"\nformat = "email"\nto = ["a@a.example\\nBcc: b@a.example"]', "one bare address"),
    ],
)
def test_a_mistake_in_the_section_stops_the_start_by_name(configure, section, error):
    configure(f"[webhooks.erp]\n{section}")

    with pytest.raises(ImproperlyConfigured, match=rf"webhooks\.erp.*{error}") as refusal:
        config.check()
    assert "T0KEN" not in str(refusal.value)
