"""Where the lake's files live. A file is only ever replaced whole."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

from landing.lake import AZURE_SCHEMES
from landing.lake.folder import Folder

_SCHEMES = (*AZURE_SCHEMES, "s3")


class Storage(Protocol):
    """Names are relative to the lake, with forward slashes. Every method raises `OSError` if the store fails."""

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    def replace(self, name: str, content: bytes) -> None:
        """Durable on return. A reader sees the old file or the new one, also after a crash."""

    def delete(self, name: str) -> None: ...

    def folders(self) -> list[str]:
        """Those at the top."""

    def files(self, folder: str) -> list[str]:
        """Its Parquet files."""


def configured() -> Storage:
    return _open(settings.BUNKERFLOW_LAKE)


def beside(dataset: str) -> Storage:
    """Opens a dataset that has other columns than the lake, where no reader of the whole lake meets it."""
    return _open(location_beside(dataset), like=Path(settings.BUNKERFLOW_LAKE).expanduser())


def location_beside(dataset: str) -> str:
    """Gives the lake's location with `-` and the dataset's name added: `lake-deals` for `lake`.

    A lake that is a whole bucket has nothing beside it. Its datasets are folders that readers skip: `_deals`.
    """
    lake = settings.BUNKERFLOW_LAKE
    if "://" not in lake:
        return f"{Path(lake).expanduser().resolve()}-{dataset}"
    lake = lake.rstrip("/")
    return f"{lake}-{dataset}" if urlsplit(lake).path else f"{lake}/_{dataset}"


def _open(location: str, like: Path | None = None) -> Storage:
    if "://" not in location:
        return Folder(Path(location).expanduser(), like)
    from landing.lake import bucket  # its library is an extra

    return bucket.open_bucket(location)


def check(**_: Any) -> list[checks.Error]:
    scheme, is_uri, _rest = settings.BUNKERFLOW_LAKE.partition("://")
    if is_uri and scheme not in _SCHEMES:
        return [checks.Error(f"BUNKERFLOW_LAKE must be a folder, or an abfs:// or s3:// URI, not {scheme}://.")]
    if is_uri and not find_spec("obstore"):
        return [checks.Error("BUNKERFLOW_LAKE is in object storage, which needs a library: pip install obstore")]
    return []
