"""Keeps a copy of damaged or unknown bytes before they are replaced."""

from hashlib import sha256

import structlog
from django.conf import settings

from landing.lake import storage
from landing.lake.folder import Folder

log = structlog.get_logger(__name__)


def keep(name: str, content: bytes) -> str:
    """Returns where the copy is. It is filed by its content, so nothing that was set aside is ever overwritten."""
    name, files = f"set-aside/{sha256(content).hexdigest()[:16]}/{name}", storage.configured()
    root = str(settings.BUNKERFLOW_HOME)
    if isinstance(files, Folder):
        files = Folder(settings.BUNKERFLOW_HOME)
    else:  # a container's home may not outlive it, and readers of the lake skip such a name
        root, name = settings.BUNKERFLOW_LAKE.rstrip("/"), f".{name}.kept"
    files.replace(name, content)
    log.warning("set_aside", copy=f"{root}/{name}")
    return f"{root}/{name}"
