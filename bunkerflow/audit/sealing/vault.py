"""What the log keeps outside the database: its private keys, and beside them what they last signed."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings
from filelock import FileLock

from bunkerflow.audit.tlog import notes
from bunkerflow.runtime.loop import Outage

FINGERPRINT_SIZE = 8
KEYS, CHECKPOINT = "keys", "checkpoint"


def folder() -> Path:
    return Path(settings.BUNKERFLOW_AUDIT_FOLDER)


@contextmanager
def locked() -> Iterator[None]:
    """Lets one process at a time write here, even one that was paused and has lost its lease."""
    with _explained():
        folder().mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder() / "lock", timeout=20, mode=0o600):
            yield


def signers(name: str) -> list[notes.Signer]:
    """Returns the keys. The first signs, and the others have been retired."""
    written = settings.BUNKERFLOW_AUDIT_KEYS or _read(KEYS).split()
    if not all(re.fullmatch(f"[0-9a-fA-F]{{{2 * notes.SECRET_BYTES}}}", each) for each in written):
        where = "BUNKERFLOW_AUDIT_KEYS" if settings.BUNKERFLOW_AUDIT_KEYS else folder() / KEYS
        raise Outage(f"{where}: a key is 128 hex digits, as `openssl rand -hex 64` prints them.")
    return [notes.Signer(name, bytes.fromhex(each)) for each in written]


def verifiers(name: str) -> list[notes.Verifier]:
    return [key for signer in signers(name) for key in signer.verifiers]


def add_key() -> None:
    """Makes a key, which takes over from those in the file. Hold the lock."""
    _write(KEYS, f"{secrets.token_hex(notes.SECRET_BYTES)}\n{_read(KEYS)}")


def last_note() -> str:
    """Returns the last checkpoint that was signed here, or nothing."""
    return _read(CHECKPOINT)


def keep(note: str) -> None:
    """Stores a checkpoint durably, which must come before anyone sees it. Hold the lock."""
    _write(CHECKPOINT, note)


def keep_fingerprints(origin: str, start: int, hashes: Iterable[bytes]) -> None:
    """Stores the beginnings of leaf hashes. They prove nothing, but tell which leaves of a forged tree are false."""
    with os.fdopen(os.open(_fingerprints(origin), os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        file.seek(start * FINGERPRINT_SIZE)
        file.writelines(each[:FINGERPRINT_SIZE] for each in hashes)


def fingerprints(origin: str) -> Iterator[bytes]:
    with _explained():
        if (path := _fingerprints(origin)).exists():
            with path.open("rb") as file:
                yield from iter(lambda: file.read(FINGERPRINT_SIZE), b"")


def _fingerprints(origin: str) -> Path:
    return folder() / f"fingerprints-{re.sub('[^0-9a-z]', '-', origin)[-64:]}"


def _read(name: str) -> str:
    with _explained():
        return path.read_text("utf-8-sig", "replace") if (path := folder() / name).exists() else ""


def _write(name: str, text: str) -> None:
    with NamedTemporaryFile("wb", dir=folder(), prefix=f".{name}", delete=False) as draft:
        draft.write(text.encode())
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(folder() / name)
    directory = os.open(folder(), os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage(f"BUNKERFLOW_AUDIT_FOLDER: cannot use {folder()}: {error.strerror or error}") from None
