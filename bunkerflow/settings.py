"""Django settings, driven by the environment. variables.py describes each variable."""

from pathlib import Path

from bunkerflow import __version__, environment, home, logs, tracing
from bunkerflow.admin_settings import *  # noqa: F403
from bunkerflow.variables import items, text

BUNKERFLOW_HOME = Path(text("BUNKERFLOW_HOME")).expanduser().absolute()
BUNKERFLOW_CONFIG = text("BUNKERFLOW_CONFIG")
BUNKERFLOW_PORTS = text("BUNKERFLOW_PORTS")
BUNKERFLOW_LAKE = text("BUNKERFLOW_LAKE") or str(BUNKERFLOW_HOME / "lake")
BUNKERFLOW_RETENTION_DAYS = environment.days("BUNKERFLOW_RETENTION_DAYS", text("BUNKERFLOW_RETENTION_DAYS"))
BUNKERFLOW_AUDIT_FOLDER = Path(text("BUNKERFLOW_AUDIT_FOLDER") or BUNKERFLOW_HOME / "audit_keys").expanduser()
BUNKERFLOW_AUDIT_KEYS = items("BUNKERFLOW_AUDIT_KEYS")
BUNKERFLOW_API_KEYS = items("BUNKERFLOW_API_KEYS")
BUNKERFLOW_ADMIN_PASSWORD = text("BUNKERFLOW_ADMIN_PASSWORD")
BUNKERFLOW_DEMO_URL = text("BUNKERFLOW_DEMO_URL").rstrip("/")
BUNKERFLOW_DEMO_CONFIG = Path(__file__).parent.parent / "sources" / "demo.toml"
# Only `serve` sets this, and only on a loopback address. No variable can.
BUNKERFLOW_OPEN_WITHOUT_KEYS = False

BUNKERFLOW_CARRIER_URL = text("BUNKERFLOW_CARRIER_URL").rstrip("/")
BUNKERFLOW_CARRIER_TIMEOUT = text("BUNKERFLOW_CARRIER_TIMEOUT")
_expiry, _retention = text("BUNKERFLOW_RESERVATION_SECONDS"), text("BUNKERFLOW_ORDER_RETENTION_DAYS")
BUNKERFLOW_RESERVATION_SECONDS = environment.seconds("BUNKERFLOW_RESERVATION_SECONDS", _expiry) if _expiry else None
BUNKERFLOW_ORDER_RETENTION_DAYS = (
    environment.days("BUNKERFLOW_ORDER_RETENTION_DAYS", _retention) if _retention else None
)

SERVICEBUS_SEND = text("SERVICEBUS_SEND")
SERVICEBUS_LISTEN = text("SERVICEBUS_LISTEN") or SERVICEBUS_SEND
SERVICEBUS_DEADLETTER = text("SERVICEBUS_DEADLETTER") or SERVICEBUS_SEND
KAFKA_BOOTSTRAP_SERVERS = items("KAFKA_BOOTSTRAP_SERVERS")
KAFKA_SECURITY_PROTOCOL = text("KAFKA_SECURITY_PROTOCOL").upper()
KAFKA_SASL_MECHANISM = text("KAFKA_SASL_MECHANISM").upper()
KAFKA_SASL_USERNAME = text("KAFKA_SASL_USERNAME")
KAFKA_SASL_PASSWORD = text("KAFKA_SASL_PASSWORD")
KAFKA_SSL_CA_FILE = text("KAFKA_SSL_CA_FILE")
KAFKA_SSL_CERT_FILE = text("KAFKA_SSL_CERT_FILE")
KAFKA_SSL_KEY_FILE = text("KAFKA_SSL_KEY_FILE")
KAFKA_SSL_KEY_PASSWORD = text("KAFKA_SSL_KEY_PASSWORD")
KAFKA_API_VERSION = text("KAFKA_API_VERSION")
REDIS_URL = text("REDIS_URL")

if home.is_needed():
    home.prepare(BUNKERFLOW_HOME, holds_lake=not text("BUNKERFLOW_LAKE"))

SECRET_KEY = text("BUNKERFLOW_SECRET_KEY") or home.secret_key(BUNKERFLOW_HOME)
ALLOWED_HOSTS = items("BUNKERFLOW_ALLOWED_HOSTS")
CSRF_TRUSTED_ORIGINS = [environment.origin("BUNKERFLOW_PUBLIC_URL", url) for url in items("BUNKERFLOW_PUBLIC_URL")]
CSRF_FAILURE_VIEW = "bunkerflow.web.hosts.form_refused"

if environment.switch("BUNKERFLOW_HTTPS", text("BUNKERFLOW_HTTPS")):
    # TLS ends at a proxy, which must set this header itself. Probes and scrapers come straight to the port.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = [r"^health(/|$)", r"^metrics/?$"]
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = CSRF_TRUSTED_ORIGINS[0].partition("://")[2] if CSRF_TRUSTED_ORIGINS else None
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATABASES = {
    "default": {
        **(
            environment.postgres_database(text("DATABASE_URL"))
            if text("DATABASE_URL")
            else environment.sqlite_database(home.database_file(BUNKERFLOW_HOME))
        ),
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "landing.console",
    "landing",
    "landing.deals",
    "landing.closes",
    "landing.webhooks",
    "ingestion",
    "sources",
    "sources.carrier",
    "bunkerflow",
    "bunkerflow.orders",
    "bunkerflow.web",
    "bunkerflow.messaging",
    "bunkerflow.audit",
    "unfold",
    "django.contrib.admin.apps.SimpleAdminConfig",  # urls.py finds the pages, so that a command starts without them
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
    "bunkerflow.web.middleware.trace_requests",
    "bunkerflow.web.middleware.log_requests",
    "bunkerflow.web.hosts.refuse_other_hosts",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "bunkerflow.web.middleware.ignore_trailing_slash",
    "bunkerflow.web.middleware.refuse_nul_in_admin",
    "bunkerflow.web.middleware.ReceiveForms",
    "bunkerflow.web.repeated_forms.AnswerRepeats",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "bunkerflow.web.sign_in.throttle.remember_browsers",
    "axes.middleware.AxesMiddleware",
    "bunkerflow.web.middleware.CountRequests",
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
    "VERSION": __version__,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "APPEND_COMPONENTS": {"securitySchemes": {"ApiKey": {"type": "apiKey", "in": "header", "name": "X-Api-Key"}}},
    "POSTPROCESSING_HOOKS": ["bunkerflow.web.examples.add"],
    "SORT_OPERATIONS": False,
}

LOGGING = logs.configure(text("BUNKERFLOW_LOG_LEVEL"), text("BUNKERFLOW_LOG_FORMAT"))
tracing.configure()
