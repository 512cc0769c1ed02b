"""Alerts for Slack, Teams and mailboxes, where a sender's text must stay text."""

import email
import ssl
import subprocess
from contextlib import contextmanager
from email.policy import default

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from landing.models import Reconciliation
from landing.webhooks.models import Endpoint
from tests.landing.webhooks.support import ids, work, work_after_the_pause
from tests.support.programs import find, free_port
from tests.support.receiver import Receiver

pytestmark = pytest.mark.only_on("sqlite")

TEXT = "=?utf-8?q?=0ABcc:_c@a.example?= <!channel> <@U1> & *Søby* [a](https://a.example)\r\nBcc: b@a.example\u2028."


@pytest.fixture(autouse=True)
def _an_alert(db):
    Reconciliation.objects.create(accepted=1, discrepancies=1, examples=[TEXT])


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A server's context, and the file with which a client can trust it."""
    certificate, key = (tmp_path_factory.mktemp("tls") / name for name in ("certificate.pem", "key.pem"))
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [find("openssl", "OpenSSL"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)


class Mailbox:
    def __init__(self):
        self.envelopes, self.logins, self.replies = [], [], []

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop()
        self.envelopes.append(envelope)
        return "250 OK"

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login, given.password))
        return AuthResult(success=True)


@contextmanager
def mail_server(start, scheme="smtp", more="", **options):
    mailbox, port = Mailbox(), free_port()
    server = Controller(mailbox, "127.0.0.1", port, authenticator=mailbox.log_in, auth_require_tls=False, **options)
    server.start()
    addresses = 'sender = "gateway@a.example"\nto = ["ops@a.example", "desk@a.example"]'
    start(f'[webhooks.mail]\nformat = "email"\nurl = "{scheme}://127.0.0.1:{port}"\n{addresses}\n{more}')
    try:
        yield mailbox
    finally:
        server.stop()


def test_slack_gets_no_mention_and_no_markup(receiver, start, monkeypatch):
    monkeypatch.setenv("SLACK_URL", receiver.url)
    start('[webhooks.chat]\nformat = "slack"\nurl_env = "SLACK_URL"')

    work()

    (call,) = receiver.calls
    assert (call.path, call.json["mrkdwn"], call.json["link_names"]) == ("/hooks/T0KEN", False, False)
    assert "&lt;!channel&gt; &lt;@U1&gt; &amp; *Søby*" in call.json["text"]
    assert not set("<>\r\n") & set(call.json["text"])


def test_teams_gets_a_run_of_plain_text(receiver, start):
    start(f'[webhooks.chat]\nformat = "teams"\nurl = "{receiver.url}?sp=%2Ftriggers%2Fmanual&sig=a"')

    work()

    (call,) = receiver.calls
    (block,) = call.json["attachments"][0]["content"]["body"]
    assert (call.path, block["inlines"][0]["type"]) == ("/hooks/T0KEN?sp=%2Ftriggers%2Fmanual&sig=a", "TextRun")
    assert "*Søby* [a](https://a.example)" in block["inlines"][0]["text"]


def test_mail_is_tried_again_and_gains_no_header_or_recipient(start):
    with mail_server(start) as mailbox:
        mailbox.replies.append("451 Later")
        work()
        assert "451" in Endpoint.objects.get().last_error
        work_after_the_pause()

    (envelope,) = mailbox.envelopes
    mail = email.message_from_bytes(envelope.content, policy=default)
    assert (envelope.rcpt_tos, mail["Bcc"]) == (["ops@a.example", "desk@a.example"], None)
    assert mail["Subject"].startswith("BunkerFlow, alert raised: Reconciliation failed.")
    assert (mail.get_content_type(), "<@U1> & *Søby*" in mail.get_content()) == ("text/plain", True)


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context"), ("smtp", None)])
def test_the_password_goes_only_over_tls(start, tls, monkeypatch, scheme, option):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls[1])
    monkeypatch.setenv("MAIL_PASSWORD", "a password")
    login = 'user = "gateway"\nsecret_env = "MAIL_PASSWORD"'
    with mail_server(start, scheme, login, **({option: tls[0]} if option else {})) as mailbox:
        work()

    assert (mailbox.logins, len(mailbox.envelopes)) == (([(b"gateway", b"a password")], 1) if option else ([], 0))


def test_a_certificate_must_be_trusted(api, receiver, start, tls, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    with Receiver(tls[0]) as secure:
        start(secure.section())
        api.push()
        work()
        assert (secure.calls, "not trusted" in Endpoint.objects.get().last_error) == ([], True)

        monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls[1])
        work_after_the_pause()
        assert ids(secure.heard()) == ["1"]
