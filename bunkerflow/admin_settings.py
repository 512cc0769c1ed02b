"""The part of the settings that concerns people who log in: the admin's look, passwords, sign-on and throttling."""

from datetime import timedelta

from bunkerflow.variables import items, text
from bunkerflow.web.sign_in import configuration as sign_on

__all__ = [
    "AUTHENTICATION_BACKENDS",
    "AUTH_PASSWORD_VALIDATORS",
    "AXES_CLIENT_IP_CALLABLE",
    "AXES_COOLOFF_TIME",
    "AXES_DISABLE_ACCESS_LOG",
    "AXES_ENABLE_ADMIN",
    "AXES_FAILURE_LIMIT",
    "AXES_HANDLER",
    "AXES_LOCKOUT_PARAMETERS",
    "AXES_LOCKOUT_TEMPLATE",
    "AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT",
    "AXES_RESET_ON_SUCCESS",
    "AXES_VERBOSE",
    "BUNKERFLOW_OIDC_CLAIMS",
    "BUNKERFLOW_OIDC_CLIENT_ID",
    "BUNKERFLOW_OIDC_CLIENT_SECRET",
    "BUNKERFLOW_OIDC_ISSUER",
    "BUNKERFLOW_OIDC_ROLES",
    "BUNKERFLOW_OIDC_SCOPES",
    "LOGIN_REDIRECT_URL",
    "UNFOLD",
]

LOGIN_REDIRECT_URL = "/admin/"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "bunkerflow.web.sign_in.passwords.Validator"},
    *(
        {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
        for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
    ),
]

BUNKERFLOW_OIDC_ISSUER = sign_on.issuer()
BUNKERFLOW_OIDC_CLIENT_ID = text("BUNKERFLOW_OIDC_CLIENT_ID")
BUNKERFLOW_OIDC_CLIENT_SECRET = text("BUNKERFLOW_OIDC_CLIENT_SECRET")
BUNKERFLOW_OIDC_ROLES = sign_on.roles()
BUNKERFLOW_OIDC_CLAIMS = items("BUNKERFLOW_OIDC_CLAIMS")
BUNKERFLOW_OIDC_SCOPES = text("BUNKERFLOW_OIDC_SCOPES").replace(",", " ").split()

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_HANDLER = "bunkerflow.web.sign_in.throttle.Throttle"
AXES_CLIENT_IP_CALLABLE = "bunkerflow.web.sign_in.throttle.place"
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False

_SEA_BLUE = {
    "50": "#f0f7ff",
    "100": "#dfeefd",
    "200": "#bcdcfa",
    "300": "#88c2f5",
    "400": "#4da1ea",
    "500": "#2f8be0",
    "600": "#1568b4",
    "700": "#135492",
    "800": "#154879",
    "900": "#173d64",
    "950": "#0f2742",
}

UNFOLD = {
    "SITE_TITLE": "BunkerFlow",
    "SITE_HEADER": "BunkerFlow",
    "SITE_SUBHEADER": "Operator's console",
    "SITE_SYMBOL": "directions_boat",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/console/icon.svg"}],
    "COLORS": {"primary": _SEA_BLUE},
    "STYLES": ["/static/console/console.css"],
    "SCRIPTS": ["/static/console/console.js"],
    "SHOW_HISTORY": False,
    "SIDEBAR": {"navigation": "landing.console.navigation.sidebar"},
}
