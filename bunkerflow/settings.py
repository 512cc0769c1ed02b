"""Django settings, driven by the environment. docs/settings.md describes each variable."""

from pathlib import Path

import environ

from bunkerflow import __version__, environment, logs
from bunkerflow.admin_settings import *  # noqa: F403

env = environ.Env()


def _text(name: str, default: str = "") -> str:
    """An empty variable counts as unset, since that is how Compose passes one that has no value."""
    return str(env.ENVIRON.get(name, "")).strip() or default


def _list(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in _text(name, default).split(",") if item.strip()]


BUNKERFLOW_HOME = Path(_text("BUNKERFLOW_HOME", "data")).expanduser().absolute()
BUNKERFLOW_CONFIG = _text("BUNKERFLOW_CONFIG")
BUNKERFLOW_PORTS = _text("BUNKERFLOW_PORTS")
BUNKERFLOW_LAKE = _text("BUNKERFLOW_LAKE", str(BUNKERFLOW_HOME / "lake"))
BUNKERFLOW_RETENTION_DAYS = environment.days("BUNKERFLOW_RETENTION_DAYS", _text("BUNKERFLOW_RETENTION_DAYS", "30"))
BUNKERFLOW_API_KEYS = _list("BUNKERFLOW_API_KEYS")
BUNKERFLOW_ADMIN_PASSWORD = _text("BUNKERFLOW_ADMIN_PASSWORD")
BUNKERFLOW_DEMO_URL = _text("BUNKERFLOW_DEMO_URL").rstrip("/")
BUNKERFLOW_DEMO_CONFIG = Path(__file__).parent.parent / "sources" / "demo.toml"
# Only `serve` sets this, and only on a loopback address. No variable can.
BUNKERFLOW_OPEN_WITHOUT_KEYS = False

BUNKERFLOW_CARRIER_URL = _text("BUNKERFLOW_CARRIER_URL").rstrip("/")
BUNKERFLOW_CARRIER_TIMEOUT = _text("BUNKERFLOW_CARRIER_TIMEOUT", "5")

SERVICEBUS_SEND = _text("SERVICEBUS_SEND")
SERVICEBUS_LISTEN = _text("SERVICEBUS_LISTEN", SERVICEBUS_SEND)
SERVICEBUS_DEADLETTER = _text("SERVICEBUS_DEADLETTER", SERVICEBUS_SEND)
KAFKA_BOOTSTRAP_SERVERS = _list("KAFKA_BOOTSTRAP_SERVERS")
KAFKA_SECURITY_PROTOCOL = _text("KAFKA_SECURITY_PROTOCOL", "PLAINTEXT").upper()
KAFKA_SASL_MECHANISM = _text("KAFKA_SASL_MECHANISM", "PLAIN").upper()
KAFKA_SASL_USERNAME = _text("KAFKA_SASL_USERNAME")
KAFKA_SASL_PASSWORD = _text("KAFKA_SASL_PASSWORD")
KAFKA_SSL_CA_FILE = _text("KAFKA_SSL_CA_FILE")
KAFKA_SSL_CERT_FILE = _text("KAFKA_SSL_CERT_FILE")
KAFKA_SSL_KEY_FILE = _text("KAFKA_SSL_KEY_FILE")
KAFKA_SSL_KEY_PASSWORD = _text("KAFKA_SSL_KEY_PASSWORD")
KAFKA_API_VERSION = _text("KAFKA_API_VERSION")
REDIS_URL = _text("REDIS_URL")

SECRET_KEY = _text("BUNKERFLOW_SECRET_KEY") or environment.stored_secret_key(BUNKERFLOW_HOME)
ALLOWED_HOSTS = _list("BUNKERFLOW_ALLOWED_HOSTS", "*")

if environment.switch("BUNKERFLOW_HTTPS", _text("BUNKERFLOW_HTTPS")):
    # TLS ends at a proxy, which must set this header itself. Probes and scrapers come straight to the port.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = [r"^health/", r"^metrics/?$"]
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATABASES = {
    "default": {
        **(
            environment.postgres_database(_text("DATABASE_URL"))
            if _text("DATABASE_URL")
            else environment.sqlite_database(BUNKERFLOW_HOME)
        ),
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "landing.console",
    "landing",
    "ingestion",
    "sources",
    "sources.carrier",
    "bunkerflow",
    "bunkerflow.orders",
    "bunkerflow.web",
    "bunkerflow.messaging",
    "bunkerflow.audit",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django_prometheus.middleware.PrometheusBeforeMiddleware",
    "bunkerflow.web.middleware.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "bunkerflow.web.middleware.ignore_trailing_slash",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "django_prometheus.middleware.PrometheusAfterMiddleware",
]

ROOT_URLCONF = "bunkerflow.urls"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Styles are served straight from the installed packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["bunkerflow.web.envelope.JsonRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "bunkerflow.web.envelope.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "bunkerflow.web.openapi.Schema",
    "EXCEPTION_HANDLER": "bunkerflow.web.errors.handle_exception",
    "COERCE_DECIMAL_TO_STRING": False,
    "UNAUTHENTICATED_USER": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "BunkerFlow",
    "DESCRIPTION": "An ingestion gateway for bunker fuel trades.",
    "VERSION": __version__,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "APPEND_COMPONENTS": {"securitySchemes": {"ApiKey": {"type": "apiKey", "in": "header", "name": "X-Api-Key"}}},
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATIONS": False,
}

LOGGING = logs.configure(_text("BUNKERFLOW_LOG_LEVEL", "info"), _text("BUNKERFLOW_LOG_FORMAT"))
