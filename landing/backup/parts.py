"""What a backup holds, and where this machine's settings keep each part. The archive is laid out as a default home."""

from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from bunkerflow.audit.sealing import vault
from landing.lake import documents, storage

DATABASE, SECRET_KEY, SET_ASIDE, CONFIGURATION = "bunkerflow.sqlite3", "secret_key", "set-aside", "bunkerflow.toml"


class Part(NamedTuple):
    """Some entries of a folder. Whatever else is there belongs to someone else, and is left alone."""

    name: str
    """Its folder in the archive."""
    folder: Path
    patterns: tuple[str, ...]

    def entries(self) -> list[Path]:
        """Raises `OSError` for a folder that cannot be read, which a glob would take for an empty one."""
        found = sorted(self.folder.iterdir()) if self.folder.exists() else []
        return [each for each in found if self.owns(each.name)]

    def owns(self, entry: str) -> bool:
        return any(map(Path(entry).match, self.patterns))


def home() -> Part:
    beside_database = (DATABASE + suffix for suffix in ("-wal", "-shm", "-journal", "-region"))
    return Part("", Path(settings.BUNKERFLOW_HOME), (DATABASE, *beside_database, SECRET_KEY, SET_ASIDE))


def audit() -> Part:
    return Part("audit_keys", vault.folder(), (vault.KEYS, vault.CHECKPOINT, "fingerprints-*"))


def lake() -> list[Part]:
    """Returns the lake and then its documents, or nothing for object storage. The deals' files are made again."""
    if "://" in settings.BUNKERFLOW_LAKE:
        return []
    return [
        Part("lake", Path(settings.BUNKERFLOW_LAKE).expanduser(), ("dt=*",)),
        Part(f"lake-{documents.NAME}", Path(storage.location_beside(documents.NAME)), ("dt=*",)),
    ]
