"""Where the lake's files live. A file is only ever replaced whole."""

import os
from pathlib import Path

from django.conf import settings


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def replace(self, name: str, content: bytes) -> None:
        """Durable on return. A reader sees the old file or the new one, also after a crash."""
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Readers skip a name that starts with a dot and does not end in .parquet.
        for abandoned in path.parent.glob(".*.draft"):
            abandoned.unlink(missing_ok=True)
        draft = path.with_name(f".{path.stem}.{os.urandom(4).hex()}.draft")
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        _sync(path.parent)
        _sync(self._root)

    def delete(self, name: str) -> None:
        path = self._root / name
        path.unlink(missing_ok=True)
        _sync(path.parent)

    def files(self, folder: str) -> list[str]:
        return sorted(f"{folder}/{path.name}" for path in (self._root / folder).glob("*.parquet"))


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def configured() -> Folder:
    return Folder(Path(settings.BUNKERFLOW_LAKE).expanduser())
