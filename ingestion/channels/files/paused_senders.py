"""Keeps the rest of a watched file whose sender paused for so long that the file was taken.

A sender that still has the file open goes on writing in `done` or `failed`. One that appends by name starts a new file.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import IO

from django.utils import timezone

from ingestion.models import TakenFile

_LONGEST_PAUSE = timedelta(days=1)
_HEAD_BYTES = 64 * 1024
_HEADER_WITHIN_LINES = 100
_SEPARATORS_IN_A_HEADER = 4
_DIGITS_IN_A_DATE = 4
_PADDING = b"\xef\xbb\xbf \t\r\n"
_PACKED = (b"PK", b"\xd0\xcf", b"\x1f\x8b")


def remember(source: str, path: Path, target: Path, found: os.stat_result, is_continuation: bool) -> None:
    """Call it before the file is moved, with the state in which it was read."""
    place = os.fsencode(target.relative_to(path.parent))
    taken = TakenFile.objects.filter(source=source)
    (taken.filter(place=place) | taken.filter(taken_at__lt=timezone.now() - _LONGEST_PAUSE)).delete()
    TakenFile.objects.create(
        source=source,
        name=os.fsencode(path.name),
        place=place,
        size=found.st_size,
        modified_ns=found.st_mtime_ns,
        is_continuation=is_continuation,
    )


def forget(source: str, path: Path, inbox: Path) -> None:
    TakenFile.objects.filter(source=source, place=os.fsencode(path.relative_to(inbox))).delete()


def changed(source: str, inbox: Path) -> list[tuple[Path, str]]:
    """The files that were written to after they were taken, each with the name under which it arrived."""
    found = []
    for taken in _recent(source):
        with suppress(FileNotFoundError):
            now = (path := _place(taken, inbox)).lstat()
            if (now.st_size, now.st_mtime_ns) != (taken.size, taken.modified_ns):
                found.append((path, os.fsdecode(bytes(taken.name))))
    return found


def beginning(source: str, path: Path) -> list[Path]:
    """The parts of the last file that was taken under this name, in order. Empty if any of them is gone."""
    parts: list[Path] = []
    for taken in _recent(source, name=os.fsencode(path.name)):
        if not (part := _place(taken, path.parent)).is_file() or part.is_symlink():
            break
        parts.insert(0, part)
        if not taken.is_continuation:
            return parts
    return []


def is_rest(path: Path, parts: Sequence[Path]) -> bool:
    """Whether a file, which cannot be read as it is, may go on from these parts."""
    if not parts or not (head := _head(path)):
        return False
    has_header = any(map(_is_header, islice(head.decode("latin-1").splitlines(), _HEADER_WITHIN_LINES)))
    is_packed = _head(parts[0]).startswith(_PACKED)
    if parts[-1].parent.name == "failed":
        # That one may have been mapped since, and its columns must not be taken for those of a new table.
        return is_packed or not (has_header and _ends_a_line(parts[-1]))
    return not (head.startswith(_PACKED) or is_packed or has_header)


def is_rest_of_a_line(path: Path, parts: Sequence[Path]) -> bool:
    """JSON Lines can be read from anywhere, so only its first character shows that a file starts in mid-line."""
    if not parts or not _head(parts[0]).lstrip(_PADDING).startswith(b"{"):
        return False
    head = _head(path).lstrip(_PADDING)
    return not head.startswith((b"{", b"[")) and head.partition(b"\n")[0].rstrip().endswith(b"}")


@contextmanager
def joined(parts: Sequence[Path]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as whole:
        for part in parts:
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole)
        yield whole


def _recent(source: str, **filters: bytes) -> list[TakenFile]:
    since = timezone.now() - _LONGEST_PAUSE
    return list(TakenFile.objects.filter(source=source, taken_at__gte=since, **filters).order_by("-id"))


def _place(taken: TakenFile, inbox: Path) -> Path:
    return inbox / os.fsdecode(bytes(taken.place))


def _head(path: Path) -> bytes:
    with suppress(PermissionError), path.open("rb") as file:
        return file.read(_HEAD_BYTES)
    return b""


def _ends_a_line(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in (b"\n", b"\r")
    return False


def _is_header(line: str) -> bool:
    is_wide = any(line.count(mark) >= _SEPARATORS_IN_A_HEADER for mark in ",;\t|")
    return is_wide and sum(map(str.isdigit, line)) < _DIGITS_IN_A_DATE
