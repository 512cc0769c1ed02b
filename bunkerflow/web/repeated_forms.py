"""Makes every form of the console safe to send twice: a repeat gets the first one's reply, and nothing is done again.

Django masks the CSRF token anew for each page that it renders. The same token with the same values, in the same
session, is therefore the same form sent again: by a double click, a reload, or a proxy that lost the reply.
"""

import zlib
from base64 import urlsafe_b64encode
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from hashlib import file_digest, sha256
from typing import Any, NamedTuple

import msgspec
from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils import timezone

from bunkerflow.runtime import leases
from bunkerflow.web.middleware import Handler
from bunkerflow.web.models import FormReply

KEPT_FOR = timedelta(hours=1)

_SENDING = "bunkerflow.sending"


class _Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: bytes

    @classmethod
    def of(cls, response: HttpResponse) -> "_Reply":
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        return cls(response.status_code, dict(response.headers), cookies, response.content)

    def to_response(self) -> HttpResponse:
        location = self.headers.get("Location")
        kind = partial(HttpResponseRedirect, location) if location else HttpResponse
        response = kind(content=self.content, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


class _Sending(ExitStack):
    """One sending of a form. Others of the same form wait until it is closed.

    Its reply may show a new key, so only the form itself can decrypt what is stored.
    """

    def __init__(self, request: HttpRequest) -> None:
        super().__init__()
        secret = _fingerprint(request)
        self._digest, self._cipher = sha256(secret).hexdigest(), Fernet(urlsafe_b64encode(secret))
        # A stranger stores nothing, but may be a user whose first sending changed the password, and so the session.
        self._is_signed_in = request.user.is_authenticated
        self._earlier: _Reply | None = None

    def begin(self) -> HttpResponse | None:
        """Waits its turn, and returns the reply to an earlier sending, if there was one."""
        if self._is_signed_in:
            self.enter_context(leases.wait_for(f"form {self._digest}"))
        stored = FormReply.objects.filter(digest=self._digest, sent_at__gt=timezone.now() - KEPT_FOR).first()
        if stored is None:
            return None
        self._earlier = msgspec.msgpack.decode(zlib.decompress(self._cipher.decrypt(bytes(stored.sealed))), type=_Reply)
        return self._earlier.to_response()

    def finish(self, response: HttpResponseBase) -> HttpResponseBase:
        """Keeps the reply, unless the request failed and may be tried again."""
        if self._earlier:
            return self._earlier.to_response()  # afresh, since a session that has ended deletes its cookie
        if self._is_signed_in and isinstance(response, HttpResponse) and response.status_code < 400:
            FormReply.objects.filter(sent_at__lte=timezone.now() - KEPT_FOR).delete()
            sealed = self._cipher.encrypt(zlib.compress(msgspec.msgpack.encode(_Reply.of(response))))
            FormReply.objects.get_or_create(digest=self._digest, defaults={"sealed": sealed})
        return response


class AnswerRepeats:
    """Must come before the middleware of sessions and messages, so that the reply it keeps has their cookies."""

    def __init__(self, respond: Handler) -> None:
        self._respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self._respond(request)
        if sending := request.META.pop(_SENDING, None):
            with sending:
                response = sending.finish(response)
        return response

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponse | None:
        """Runs once the form has been received."""
        if not _may_change_something(request):
            return None
        sending = request.META[_SENDING] = _Sending(request)
        return sending.begin()


def _may_change_something(request: HttpRequest) -> bool:
    """A preview is always made afresh. A script that sends the cookie's unmasked token names no page."""
    return (
        request.method == "POST"
        and request.path_info.startswith("/admin/")
        and len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH
        and request.POST.get("step") != "preview"
    )


def _fingerprint(request: HttpRequest) -> bytes:
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            files.append((name, upload.name, file_digest(upload.file, "sha256").hexdigest()))  # type: ignore[call-overload]
            upload.seek(0)
    session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    # A page that htmx updates keeps its token, so its script counts the replies that it has shown.
    shown = request.headers.get("X-Replies-Shown")
    return sha256(ascii([session, request.get_full_path(), shown, [*request.POST.lists()], files]).encode()).digest()
