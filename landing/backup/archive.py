"""The backup file: a ZIP archive whose manifest has the size and the SHA-256 of every other member."""

import hashlib
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec

from bunkerflow import __version__

MANIFEST = "bunkerflow-backup.json"
_MOST_MANIFEST_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**20
_LEADS_OUTSIDE = re.compile(r"(^|/)(\.\.)?(/|$)|\\")
# What zipfile raises, by which byte of a header or of the data is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, UnicodeError, OverflowError)


class Refused(Exception):
    """The message says why, and what to do instead."""


class Member(msgspec.Struct, frozen=True):
    size: int
    sha256: str


class Manifest(msgspec.Struct, rename="camel"):
    version: Annotated[str, msgspec.Meta(pattern=r"\A\d[\w.+]{0,40}\Z")]
    made_at_utc: datetime
    events: int
    files: dict[str, Member]

    def __str__(self) -> str:
        return f"{self.events:,} landed events, as of {self.made_at_utc:%Y-%m-%d %H:%M:%S} UTC"

    def summary(self) -> dict[str, Any]:
        return {"version": self.version, "madeAtUtc": self.made_at_utc.isoformat(), "events": self.events}


class Writer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._files: dict[str, Member] = {}

    def add(self, name: str, source: IO[bytes]) -> None:
        info, digest = ZipInfo(name, datetime.now().astimezone().timetuple()[:6]), hashlib.sha256()
        info.external_attr = (stat.S_IFREG | 0o600) << 16
        info.compress_type = ZIP_STORED if name.endswith(".parquet") else ZIP_DEFLATED
        info._compresslevel = 1  # type: ignore[attr-defined]
        with self._archive.open(info, "w", force_zip64=True) as member:
            while chunk := source.read(_CHUNK_BYTES):
                digest.update(chunk)
                member.write(chunk)
        self._files[name] = Member(info.file_size, digest.hexdigest())

    def finish(self, made_at: datetime, events: int) -> None:
        self._archive.writestr(MANIFEST, msgspec.json.encode(Manifest(__version__, made_at, events, self._files)))


@contextmanager
def checked(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Opens a backup, once every byte of every member has been found as it was written. Raises `Refused`."""
    try:
        archive = ZipFile(path)
    except _DAMAGE:
        raise Refused(
            f"{path} is not a whole backup: it was cut short or damaged, or is another kind of file."
        ) from None
    with archive:
        if MANIFEST not in archive.namelist():
            raise Refused(f"{path} was not made by `bunkerflow backup`: it has no {MANIFEST}.")
        name = MANIFEST
        try:
            with archive.open(MANIFEST) as file:
                manifest = msgspec.json.decode(file.read(_MOST_MANIFEST_BYTES), type=Manifest)
            for name, member in manifest.files.items():
                with archive.open(name) as file:
                    if Member(archive.getinfo(name).file_size, _sha256(file)) != member:
                        raise BadZipFile
        except (*_DAMAGE, msgspec.DecodeError, OSError):
            raise Refused(f"{path} is damaged: {name!r} is not as it was written. Use another backup.") from None
        if outside := next(filter(_LEADS_OUTSIDE.search, manifest.files), None):
            raise Refused(f"{path} has a file named {outside!r}, which no backup has.")
        if _numbers(manifest.version) > _numbers(__version__):
            raise Refused(f"{path} is from BunkerFlow {manifest.version}, and this is {__version__}. Upgrade first.")
        yield archive, manifest


def _sha256(file: IO[bytes]) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload,no-any-return]


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)[:3]))
