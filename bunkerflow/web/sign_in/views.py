"""The two addresses of single sign-on. While it is off, neither exists."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps

import structlog
from django.conf import settings
from django.contrib import auth, messages
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from bunkerflow.web.sign_in import identities, provider
from bunkerflow.web.sign_in.provider import Attempt, Refused

log = structlog.get_logger(__name__)

# The provider is heard only at a sign-on, so this is how long someone whom it has removed may stay.
SIGNED_IN_FOR = timedelta(hours=10)

_TO_FINISH_WITHIN = timedelta(minutes=15)
_LONGEST_NEXT = 1500  # a browser drops a cookie of over 4 KB

View = Callable[[HttpRequest], HttpResponse]


def _step(view: View) -> View:
    """Tells a refusal on the login page, where a password still works."""

    @wraps(view)
    def step(request: HttpRequest) -> HttpResponse:
        if not settings.BUNKERFLOW_OIDC_ISSUER:
            raise Http404
        try:
            return view(request)
        except Refused as refusal:
            log.warning("sign_on_refused", reason=str(refusal))
            messages.error(request, str(refusal))
            return HttpResponseRedirect(reverse("admin:login"))

    return never_cache(require_GET(step))


@_step
def begin(request: HttpRequest) -> HttpResponse:
    """Sends the browser to the provider. With a cookie for each attempt, no tabs clash and no row is stored."""
    callback, wanted = reverse("sign_on_callback"), request.GET.get("next", "")
    if not (url_has_allowed_host_and_scheme(wanted, None) and len(ascii(wanted)) <= _LONGEST_NEXT):
        wanted = settings.LOGIN_REDIRECT_URL
    attempt = Attempt.new(_public_origin(request) + callback)
    response = HttpResponseRedirect(provider.discover().address(attempt))
    response.set_cookie(
        _cookie(attempt.state),
        signing.dumps([attempt, wanted], salt=_cookie(attempt.state)),
        max_age=_TO_FINISH_WITHIN,
        path=callback,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


@_step
def finish(request: HttpRequest) -> HttpResponse:
    cookie = _cookie(request.GET.get("state", ""))
    try:
        attempt, wanted = signing.loads(request.COOKIES[cookie], salt=cookie, max_age=_TO_FINISH_WITHIN)
    except (KeyError, signing.BadSignature):
        raise Refused("That sign-on took too long, or began in another browser or at another address.") from None
    if "error" in request.GET:
        raise provider.refusal(request.GET)
    user = identities.admit(provider.discover().claims(Attempt(*attempt), request.GET.get("code", "")))
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(SIGNED_IN_FOR)
    log.info("signed_on", user=user.username)
    response = HttpResponseRedirect(wanted)
    response.delete_cookie(cookie, path=reverse("sign_on_callback"))
    return response


def _cookie(state: str) -> str:
    return f"sign_on_{state}"


def _public_origin(request: HttpRequest) -> str:
    """A proxy may hide the browser's scheme and host. BUNKERFLOW_PUBLIC_URL then has them."""
    host, public = request.get_host().lower(), settings.CSRF_TRUSTED_ORIGINS
    same_host = [origin for origin in public if origin.partition("://")[2] == host]
    return str([*same_host, *public, f"{request.scheme}://{host}"][0])
