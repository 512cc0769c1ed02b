"""A lake in Azure Storage or S3. The store's own environment variables give the address and the credentials."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from bunkerflow.database.outages import describe
from landing.lake import AZURE_SCHEMES

# Given none of these, the library would go looking for the machine's own identity.
_AZURE_CREDENTIALS = (
    *["AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_SAS_KEY", "AZURE_STORAGE_SAS_TOKEN"],
    *["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_MSI_ENDPOINT", "IDENTITY_ENDPOINT"],
)
_S3_CREDENTIALS = (
    *["AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE"],
    *["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_METADATA_ENDPOINT"],
)
# EKS Pod Identity. With only one of the two, the library would go looking as well.
_POD_IDENTITY = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
_CONNECTION_STRING_KEYS = {
    "accountname": "account_name",
    "accountkey": "account_key",
    "sharedaccesssignature": "sas_key",
    "blobendpoint": "endpoint",
}
_ACCOUNT_IN_URI = re.compile(r"\w+://[^/@]+@([^./]+)\.")
_QUERY = re.compile(r"\?\S+")


class Bucket:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    def read(self, name: str) -> bytes | None:
        with _as_os_error(), suppress(FileNotFoundError):
            return bytes(self._store.get(name).bytes())
        return None

    def replace(self, name: str, content: bytes) -> None:
        with _as_os_error():
            self._store.put(name, content, use_multipart=False)

    def delete(self, name: str) -> None:
        with _as_os_error(), suppress(FileNotFoundError):
            self._store.delete(name)

    def folders(self) -> list[str]:
        with _as_os_error():
            return sorted(self._store.list_with_delimiter()["common_prefixes"])

    def files(self, folder: str) -> list[str]:
        with _as_os_error():
            names = [found["path"] for found in self._store.list_with_delimiter(folder)["objects"]]
        return sorted(name for name in names if name.endswith(".parquet"))


@cache
def open_bucket(uri: str) -> Bucket:
    is_azure = uri.partition("://")[0] in AZURE_SCHEMES
    config = _connection_string() if is_azure else {}
    if named := _ACCOUNT_IN_URI.match(uri):
        if config.get("account_name", named[1]) != named[1]:
            raise PermissionError(f"the connection string is for the account {config['account_name']}, not {named[1]}")
        config.pop("account_name", None)
    accepted = _AZURE_CREDENTIALS if is_azure else _S3_CREDENTIALS
    is_pod = not is_azure and all(map(os.environ.get, _POD_IDENTITY))
    if not (config.keys() & {"account_key", "sas_key"} or is_pod or any(map(os.environ.get, accepted))):
        both = "" if is_azure else f", or both {' and '.join(_POD_IDENTITY)}"
        raise PermissionError(f"no credentials; set one of {', '.join(accepted)}{both}")
    options: dict[str, Any] = {
        # Plain HTTP is used only where an endpoint is spelled with it, as an emulator's is.
        "client_options": {"allow_http": True, "timeout": timedelta(seconds=30)},
        # Longer outages are the worker's to wait out, in the open.
        "retry_config": {"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
    }
    with _as_os_error():
        return Bucket(from_url(uri, **options, **config))


def _connection_string() -> dict[str, Any]:
    """The form in which the Azure portal hands out a key, and which the library does not read."""
    parts = (part.partition("=") for part in os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    given = {key.strip().lower(): value.strip() for key, _, value in parts}
    config = {name: given[key] for key, name in _CONNECTION_STRING_KEYS.items() if given.get(key)}
    if "endpoint" in config:
        config["endpoint"] = config["endpoint"].rstrip("/")
        # A SAS string names no account, and the library wants one. An emulator has it in the path.
        address = urlsplit(config["endpoint"])
        config.setdefault("account_name", address.path.strip("/") or address.netloc.partition(".")[0])
    elif "account_name" in config and (suffix := given.get("endpointsuffix")):
        config["endpoint"] = (
            f"{given.get('defaultendpointsprotocol', 'https')}://{config['account_name']}.blob.{suffix}"
        )
    return config


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise OSError(_QUERY.sub("", describe(error))) from None  # a query may hold a signature
