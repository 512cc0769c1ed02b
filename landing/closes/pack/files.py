"""Packs and keys as files on disk."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile

from bunkerflow.audit.tlog import notes
from landing.closes.pack import checking, contents, envelope
from landing.closes.pack.archive import Archive
from landing.closes.pack.contents import Listed, Unsound


def read(path: Path, identity: envelope.Identity | None) -> bytes:
    """Returns the ZIP file, decrypted if need be. Raises `Unsound` or `OSError`."""
    if path.stat().st_size > contents.MOST_BYTES or not path.is_file():
        raise Unsound("A pack is one file, of at most 1 GiB.")
    if not (content := path.read_bytes()).startswith(envelope.MARK):
        return content
    if not identity:
        raise Unsound("The pack is encrypted. Give its reader's identity with --identity FILE.")
    return envelope.decrypt(content, identity)


def verify(pack: bytes, trusted: Sequence[notes.Verifier]) -> checking.Verified:
    """Raises `Unsound`."""
    archive = Archive(BytesIO(pack))
    verified = checking.verify(archive.read, trusted)
    archive.allow_only({*verified.manifest.files, contents.MANIFEST, contents.SEAL})
    return verified


def holds(path: Path, manifest_sha256: str) -> bool:
    """Says whether the file is a pack of this close, encrypted or not."""
    with suppress(Unsound), path.open("rb", buffering=0) as file:
        if file.read(len(heading := envelope.heading(manifest_sha256))) == heading:
            return True
        return Listed.of(Archive(file).read(contents.MANIFEST, checking.MOST_HEAD_BYTES)).sha256 == manifest_sha256
    return False


def key_text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(envelope.MOST_KEY_BYTES)


@contextmanager
def replacing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that writes the file whole or not at all. A folder that cannot be written fails at once."""
    TemporaryFile(dir=path.parent).close()
    draft = path.with_name(f".bunkerflow-{secrets.token_hex(8)}.part")

    def write(content: bytes) -> None:
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    try:
        yield write
    finally:
        draft.unlink(missing_ok=True)
