"""A lake on a local disk."""

import os
import stat
from pathlib import Path


class Folder:
    def __init__(self, root: Path, like: Path | None = None) -> None:
        """If the root has to be made, it is as private as the folder `like`."""
        self._root, self._like = root, like

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def replace(self, name: str, content: bytes) -> None:
        path = self._root / name
        if self._like and not self._root.is_dir():
            self._root.mkdir(
                stat.S_IMODE(self._like.stat().st_mode) if self._like.is_dir() else 0o700, parents=True, exist_ok=True
            )
            sync(self._root.parent)
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
            sync(self._root)
        # Readers skip a name that starts with a dot and does not end in .parquet.
        for abandoned in path.parent.glob(".*.draft"):
            abandoned.unlink(missing_ok=True)
        draft = path.with_name(f".{path.stem}.{os.urandom(4).hex()}.draft")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)  # on a full disk, the database may need the room
        sync(path.parent)

    def delete(self, name: str) -> None:
        path = self._root / name
        path.unlink(missing_ok=True)
        sync(path.parent)

    def folders(self) -> list[str]:
        return self._names("")

    def files(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in self._names(folder) if name.endswith(".parquet")]

    def _names(self, folder: str) -> list[str]:
        """Not a glob, which would take a folder that it may not read for an empty one."""
        try:
            return sorted(path.name for path in (self._root / folder).iterdir())
        except FileNotFoundError:
            return []


def sync(folder: Path) -> None:
    """Makes the folder's list of entries durable."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
