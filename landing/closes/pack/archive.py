"""A pack as a ZIP file. Reading trusts nothing in it, and writes nothing to disk."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bunkerflow.contract.problems import quote
from landing.closes.pack.contents import Files, Unsound

_CHUNK_BYTES = 2**18
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, NotImplementedError, RuntimeError)


def write(files: Files) -> bytes:
    """The same files always give the same bytes."""
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name in sorted(files):
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[name], ZIP_DEFLATED)
    return packed.getvalue()


class Archive:
    """Raises `Unsound` for whatever cannot be read."""

    def __init__(self, file: Any) -> None:
        with _reading("The pack"):
            self._zip = ZipFile(_InChunks(file))
        self._names = Counter(entry.orig_filename for entry in self._zip.infolist())
        if doubled := [name for name, count in self._names.items() if count > 1]:
            raise Unsound(f"{quote(doubled[0])} is in the pack twice.")

    def allow_only(self, names: Collection[str]) -> None:
        if added := sorted(self._names.keys() - names):
            raise Unsound(f"{', '.join(map(quote, added[:5]))} was added to the pack.")

    def read(self, name: str, most_bytes: int) -> bytes:
        if name not in self._names:
            raise Unsound(f"{name} is missing.")
        entry = self._zip.getinfo(name)
        if entry.file_size > most_bytes:
            raise Unsound(f"{name} has been changed: it is longer than {most_bytes:,} bytes.")
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # no other can be unpacked a chunk at a time
            raise Unsound(f"{name} is compressed by another method than Deflate.")
        with _reading(name), self._zip.open(entry) as member:
            return b"".join(iter(lambda: member.read(_CHUNK_BYTES), b""))


class _InChunks(BufferedReader):
    """`ZipFile` reads its list of files at once, and would spend minutes on one of millions."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _CHUNK_BYTES:
            raise BadZipFile("it lists too many files")
        return super().read(size)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Unsound(f"{what} cannot be unpacked: {ascii(str(error))[1:-1][:200]}.") from None
