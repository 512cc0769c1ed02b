"""Where the lake's files live. A file is only ever replaced whole."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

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
    if "://" not in settings.BUNKERFLOW_LAKE:
        return Folder(Path(settings.BUNKERFLOW_LAKE).expanduser())
    from landing.lake import bucket  # its library is an extra

    return bucket.open_bucket(settings.BUNKERFLOW_LAKE)


def check(**_: Any) -> list[checks.Error]:
    scheme, is_uri, _rest = settings.BUNKERFLOW_LAKE.partition("://")
    if is_uri and scheme not in _SCHEMES:
        return [checks.Error(f"BUNKERFLOW_LAKE must be a folder, or an abfs:// or s3:// URI, not {scheme}://.")]
    if is_uri and not find_spec("obstore"):
        return [checks.Error("BUNKERFLOW_LAKE is in object storage, which needs a library: pip install obstore")]
    return []
