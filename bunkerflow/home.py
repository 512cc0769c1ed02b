"""The home folder. It holds every trade, the users' password hashes and the secret key, so it is its user's alone."""

import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from bunkerflow.variables import text

_OWN_FILES = ("bunkerflow.sqlite3", "secret_key", "audit_keys", "set-aside", "before-restore")

_is_left_alone = False


def leave_alone() -> None:
    """Call it before the settings load, which then make and change nothing. The secret key is a throwaway."""
    global _is_left_alone
    _is_left_alone = True


def is_needed() -> bool:
    """With all three set, there is no home, and the file system may be read-only."""
    return not all(map(text, ["BUNKERFLOW_SECRET_KEY", "DATABASE_URL", "BUNKERFLOW_LAKE"]))


def prepare(home: Path, holds_lake: bool) -> Path:
    if not _is_left_alone:
        make(home, holds_lake)
    return home


def make(home: Path, holds_lake: bool) -> None:
    """Makes the home, or closes one that others can read.

    A folder that serves other ends too keeps its mode. Only what BunkerFlow keeps there is closed.
    """
    with _explained(home, "create"):
        home.mkdir(0o700, parents=True, exist_ok=True)
    with _explained(home):
        entries = list(home.iterdir())
        own = [each for each in entries if each.name.startswith(_OWN_FILES) or (holds_lake and each.name == "lake")]
        has_others = any(each.name != "bunkerflow.toml" for each in {*entries} - {*own})
        if not (has_others or home.samefile(".") or home.stat().st_mode & (stat.S_ISVTX | stat.S_ISGID)):
            _close(home)
        elif holds_lake:
            with suppress(OSError):  # the lake's writer says why, if it matters
                (home / "lake").mkdir(0o700)
    for each in own:
        if not each.is_symlink():
            _close(each)


def database_file(home: Path) -> Path:
    """SQLite would make it readable by all. Its journal takes this file's mode."""
    path = home / "bunkerflow.sqlite3"
    if not _is_left_alone:
        with _explained(path), suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    return path


def secret_key(home: Path) -> str:
    """Made on first use. Processes that start together end up with the same one."""
    if _is_left_alone:
        return secrets.token_urlsafe(50)
    path = home / "secret_key"
    with _explained(path):
        if not path.exists():
            with FileLock(home / "secret_key.lock", mode=0o600):
                if not path.exists():
                    with NamedTemporaryFile("w", dir=home, prefix="secret_key", delete=False) as draft:
                        draft.write(secrets.token_urlsafe(50))
                    Path(draft.name).replace(path)
        return path.read_text().strip()


def _close(path: Path) -> None:
    """Leaves what belongs to another user, or lies on a share whose modes are set by its mount."""
    with suppress(OSError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)


@contextmanager
def _explained(path: Path, verb: str = "use") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(f"BUNKERFLOW_HOME: cannot {verb} {path}: {error.strerror}.") from None
