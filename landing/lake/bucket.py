"""A lake in Azure Storage or S3. The store's own environment variables give the address and the credentials."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from bunkerflow.database.outages import describe
from landing.lake.storage import AZURE_SCHEMES

# Given none of these, the library would go looking for the machine's own identity.
_AZURE_CREDENTIALS = (
    *["AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_SAS_KEY", "AZURE_STORAGE_SAS_TOKEN"],
    *["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_MSI_ENDPOINT", "IDENTITY_ENDPOINT"],
)
_S3_CREDENTIALS = (
    *["AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE"],
    *["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_METADATA_ENDPOINT"],
)
_CONNECTION_STRING_KEYS = {
    "AccountName": "account_name",
    "AccountKey": "account_key",
    "SharedAccessSignature": "sas_key",
    "BlobEndpoint": "endpoint",
}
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
    accepted = _AZURE_CREDENTIALS if is_azure else _S3_CREDENTIALS
    if not (config.keys() & {"account_key", "sas_key"} or any(map(os.environ.get, accepted))):
        raise PermissionError(f"no credentials; set one of {', '.join(accepted)}")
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
    return {_CONNECTION_STRING_KEYS[key]: value for key, _, value in parts if key in _CONNECTION_STRING_KEYS}


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise OSError(_QUERY.sub("", describe(error))) from None  # a query may hold a signature
