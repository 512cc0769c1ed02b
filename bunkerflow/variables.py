"""Every environment variable that the settings read. docs/reference.md is generated from this."""

import os
from typing import NamedTuple


class Variable(NamedTuple):
    meaning: str
    default: str = ""


VARIABLES = {
    "BUNKERFLOW_HOME": Variable("The folder for the SQLite file, the generated secret key and the lake", "data"),
    "BUNKERFLOW_CONFIG": Variable("The file of sources and rules; else `bunkerflow.toml`, if it is there"),
    "BUNKERFLOW_LAKE": Variable("A folder, or an `abfs://` or `s3://` URI; else `lake` in the home"),
    "BUNKERFLOW_API_KEYS": Variable("Comma-separated keys with every right; a list, so that they can be rotated"),
    "BUNKERFLOW_ADMIN_PASSWORD": Variable("The password of `admin`, who is made at the first start; else generated"),
    "BUNKERFLOW_AUDIT_FOLDER": Variable("For the audit log's keys and last checkpoint; else `audit_keys` in the home"),
    "BUNKERFLOW_AUDIT_KEYS": Variable("Comma-separated signing keys, of which the first signs; else generated there"),
    "BUNKERFLOW_PORTS": Variable("Replaces the port list: a UTF-8 CSV file of country, location and name"),
    "BUNKERFLOW_RETENTION_DAYS": Variable("How old something must be for `prune` to drop it", "30"),
    "BUNKERFLOW_CARRIER_URL": Variable("Where orders are dispatched; with `--demo`, the simulated carrier"),
    "BUNKERFLOW_CARRIER_TIMEOUT": Variable("Seconds to wait for the carrier's reply", "5"),
    "BUNKERFLOW_RESERVATION_SECONDS": Variable("Cancels an order that stays Reserved this long; else none expires"),
    "BUNKERFLOW_ORDER_RETENTION_DAYS": Variable("Lets `prune` remove orders that ended this long ago; else all stay"),
    "BUNKERFLOW_DEMO_URL": Variable("The address of a `serve --demo`, for the other processes of a demo"),
    "BUNKERFLOW_SECRET_KEY": Variable("Signs sessions; else generated in the home. Several machines need one key"),
    "BUNKERFLOW_ALLOWED_HOSTS": Variable("Comma-separated names allowed in `Host`; health and metrics take any", "*"),
    "BUNKERFLOW_PUBLIC_URL": Variable("The address that browsers use, behind a proxy that rewrites `Host`"),
    "BUNKERFLOW_HTTPS": Variable("`true` behind a proxy that ends TLS and sets `X-Forwarded-Proto`", "false"),
    "BUNKERFLOW_OIDC_ISSUER": Variable("The provider of [single sign-on](sign-on.md); else there are only passwords"),
    "BUNKERFLOW_OIDC_CLIENT_ID": Variable("The console's id at that provider"),
    "BUNKERFLOW_OIDC_CLIENT_SECRET": Variable("Its secret"),
    "BUNKERFLOW_OIDC_ROLES": Variable("Comma-separated `GROUP=ROLE`: what each of the provider's groups is here"),
    "BUNKERFLOW_OIDC_CLAIMS": Variable("Comma-separated claims that list a person's groups", "groups,roles"),
    "BUNKERFLOW_OIDC_SCOPES": Variable("Comma-separated scopes to ask for, besides `openid`", "profile,email"),
    "BUNKERFLOW_LOG_LEVEL": Variable("`debug`, `info`, `warning` or `error`", "info"),
    "BUNKERFLOW_LOG_FORMAT": Variable("`text` or `json`; else text on a terminal and JSON anywhere else"),
    "DATABASE_URL": Variable("`postgres://…`, version 14 or later; else SQLite in the home"),
    "REDIS_URL": Variable("Celery's broker; else `serve` runs the schedule by itself"),
    "SERVICEBUS_SEND": Variable("The connection string that sends to the topic; loopback until a process has it"),
    "SERVICEBUS_LISTEN": Variable("The one that reads the subscription; else `SERVICEBUS_SEND`"),
    "SERVICEBUS_DEADLETTER": Variable("The one that sends to the dead-letter queue; else `SERVICEBUS_SEND`"),
    "KAFKA_BOOTSTRAP_SERVERS": Variable("Comma-separated brokers; else there is no Kafka"),
    "KAFKA_SECURITY_PROTOCOL": Variable("`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`", "PLAINTEXT"),
    "KAFKA_SASL_MECHANISM": Variable("`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`", "PLAIN"),
    "KAFKA_SASL_USERNAME": Variable("For SASL"),
    "KAFKA_SASL_PASSWORD": Variable("For SASL"),
    "KAFKA_SSL_CA_FILE": Variable("The authority to trust; else the system's"),
    "KAFKA_SSL_CERT_FILE": Variable("A client certificate"),
    "KAFKA_SSL_KEY_FILE": Variable("Its key"),
    "KAFKA_SSL_KEY_PASSWORD": Variable("That key's password"),
    "KAFKA_API_VERSION": Variable("Such as `2.8`, for a broker whose version cannot be detected"),
}


def text(name: str) -> str:
    """An empty variable counts as unset, since that is how Compose passes one that has no value."""
    return os.environ.get(name, "").strip() or VARIABLES[name].default


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]
