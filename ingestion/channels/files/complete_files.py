"""Which files in a watched folder seem to be completely written."""

import os
import signal
import stat
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

if sys.platform == "linux":
    import fcntl

_NOT_FOR_US = (".", "~", "thumbs.db", "desktop.ini")
_STILL_ARRIVING = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", "~")
_PATIENCE_WITH_AN_OPEN_END = 3


def ready(inbox: Path, settle_seconds: float) -> list[Path]:
    """Oldest first."""
    (inbox / "done").mkdir(parents=True, exist_ok=True)
    names = ((path, path.name.lower()) for path in inbox.iterdir())
    arrivals = []
    for path in (
        path for path, name in names if not name.startswith(_NOT_FOR_US) and not name.endswith(_STILL_ARRIVING)
    ):
        with suppress(FileNotFoundError):
            # A link could lead to any file that this process may read.
            if stat.S_ISREG((found := path.lstat()).st_mode) and is_complete(path, settle_seconds):
                arrivals.append((found.st_mtime_ns, path))
    return [path for _, path in sorted(arrivals)]


def is_complete(path: Path, settle_seconds: float) -> bool:
    found = path.stat()
    # A network share has a clock of its own, and a copy may keep its original's modification time.
    os.utime(clock := path.parent / "done")
    quiet_for = clock.stat().st_mtime - found.st_ctime
    if quiet_for < settle_seconds:
        return False
    try:
        file = path.open("rb")
    except PermissionError:
        return True  # it fails in its turn, with that reason
    with file:
        if _is_open_for_writing(file.fileno()):
            return False
        file.seek(max(0, found.st_size - 2))
        has_an_end = file.read().strip(b"\0").endswith((b"\n", b"\r", b"]", b"}")) or zipfile.is_zipfile(file)
    return has_an_end or quiet_for >= _PATIENCE_WITH_AN_OPEN_END * settle_seconds


def _is_open_for_writing(descriptor: int) -> bool:
    """Linux grants no read lease while a writer has the file open. Where it cannot tell, the wait must do."""
    if sys.platform == "linux":
        try:
            # A writer that came during the lease would raise SIGIO, which ends a process. SIGURG is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
