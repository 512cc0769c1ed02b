"""Sends a message as plain-text e-mail."""

import smtplib
from email.message import EmailMessage
from email.utils import formatdate
from urllib.parse import SplitResult

import structlog

from bunkerflow.web.keys import is_loopback
from ingestion.config.webhooks import Webhook
from landing.webhooks.channels.failure import Failure, exchange, tls
from landing.webhooks.messages import Message

log = structlog.get_logger(__name__)

_LONGEST_SUBJECT = 150


class Mail:
    def __init__(self, url: SplitResult, settings: Webhook, password: str) -> None:
        if not password.isascii():
            raise Failure(f"The environment variable {settings.secret_env} must hold a password in ASCII.")
        self._url, self._settings, self._password = url, settings, password

    def send(self, message: Message) -> None:
        settings, host = self._settings, self._url.hostname or ""
        is_encrypted, seconds = self._url.scheme == "smtps", settings.timeout_seconds
        server = smtplib.SMTP_SSL(timeout=seconds, context=tls()) if is_encrypted else smtplib.SMTP(timeout=seconds)
        server._host = host  # type: ignore[attr-defined]  # else set only by a constructor that connects, unbounded
        with exchange(seconds, lambda: server.sock):
            try:
                server.connect(host, self._url.port or server.default_port)
                server.ehlo_or_helo_if_needed()
                if not is_encrypted and server.has_extn("starttls") and (settings.user or not is_loopback(host)):
                    server.starttls(context=tls())
                    is_encrypted = True
                if settings.user:
                    if not is_encrypted:
                        raise Failure("The mail server offers no TLS, so it was not given the password.")
                    server.login(settings.user, self._password)
                refused = server.send_message(self._compose(message), settings.sender, settings.to)
            except smtplib.SMTPRecipientsRefused as error:
                raise Failure(f"The mail server refused {', '.join(error.recipients)}.") from None
            except smtplib.SMTPResponseException as error:
                raise Failure(f"The mail server answered {error.smtp_code} ({type(error).__name__}).") from None
            finally:
                server.close()
        if later := [address for address, (code, _) in refused.items() if code < 500]:
            raise Failure(f"The mail server put off {', '.join(later)}.")
        if refused:  # for good, and the others must not get it again and again
            log.error("mail_refused", recipients=list(refused))

    def close(self) -> None:
        pass

    def _compose(self, message: Message) -> EmailMessage:
        mail, line = EmailMessage(), " ".join(message.text.split())
        mail["Subject"] = line[:_LONGEST_SUBJECT].replace("=?", "= ?")  # an encoded word could hold a line break
        mail["From"], mail["To"] = self._settings.sender, self._settings.to
        mail["Date"], mail["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
        mail["Message-ID"] = f"<{message.id}@bunkerflow.invalid>"
        mail.set_content(line, cte="quoted-printable")
        return mail
