"""Files that are zipped or gzipped. They are unpacked as they are read, and never to disk."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, cast

from bunkerflow.contract.problems import quote
from ingestion.channels.files.reading import MAX_UNPACKED_BYTES, FileRefused

_ZIP, _GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
_NOT_FOR_US = ("__macosx", ".", "~$", "thumbs.db", "desktop.ini")
_MOST_FILES = 1000
_CHUNK_BYTES = 1024 * 1024
_LARGE_BYTES = 64 * _CHUNK_BYTES
_ENCRYPTED = 0x1


def is_archive(start: bytes) -> bool:
    return start.startswith((*_ZIP, _GZIP))


def members(file: IO[bytes]) -> list[tuple[str, IO[bytes]]]:
    """The archive's files with their names, oldest first, each checked to be whole. What gzip holds has no name."""
    file.seek(0)
    with _refusing_damage():
        found = [("", _gunzipped(file))] if file.read(2) == _GZIP else _unzipped(zipfile.ZipFile(file))
        size = 0
        for _, member in found:
            member.seek(0)
            while chunk := member.read(_CHUNK_BYTES):
                _require_within_limit(size := size + len(chunk))
    return found


def _gunzipped(file: IO[bytes]) -> IO[bytes]:
    """A whole file ends in its size. A cut-off one ends in anything, so that word counts only for a large one."""
    file.seek(-4, os.SEEK_END)
    stated = int.from_bytes(file.read(), "little")
    file.seek(0)
    member = gzip.GzipFile(fileobj=file, mode="rb")
    if stated > MAX_UNPACKED_BYTES and member.seek(_LARGE_BYTES) == _LARGE_BYTES:
        _require_within_limit(stated)
    return cast(IO[bytes], member)


def _unzipped(archive: zipfile.ZipFile) -> list[tuple[str, IO[bytes]]]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir() and _is_for_us(entry.filename)]
    if len(entries) > _MOST_FILES:
        raise FileRefused("archive_too_large", f"The archive holds {len(entries):,} files; the limit is 1,000.")
    _require_within_limit(sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise FileRefused("unreadable_archive", "The archive has a password. Pack it without one.")
    return [(entry.filename, archive.open(entry)) for entry in sorted(entries, key=lambda entry: entry.date_time)]


def _is_for_us(path: str) -> bool:
    """False for what an operating system or Excel leaves beside a person's files."""
    return not any(part.startswith(_NOT_FOR_US) for part in PurePosixPath(path.lower()).parts if part != "..")


def _require_within_limit(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise FileRefused("archive_too_large", "The archive unpacks to more than the limit of 1 GiB.")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError) as error:
        message = f"The archive is damaged or incomplete, or is packed in an unusual way: {quote(str(error))}."
        raise FileRefused("unreadable_archive", message) from None
