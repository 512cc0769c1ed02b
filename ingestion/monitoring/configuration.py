"""Records a changed `bunkerflow.toml` as an act, when the first process starts with it."""

import re
import tomllib
from hashlib import sha256
from typing import Any

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.database import sql
from ingestion import config

# The file should name its secrets, not hold them. These are the places where one might be written all the same.
_HIDDEN_TABLES = {"headers", "form"}
_IN_A_URL = re.compile(r"(?<=://)[^/]*(?=@)|(?<==)[^&]+")
_PAST_THE_HOST = re.compile(r"(?<=[^:/])[/?#].*")  # the path of a Slack or Teams address is its secret


def record_if_changed() -> None:
    """Compares by the file's path, so that a command run from another folder changes nothing."""
    path = config.file_path().absolute()
    subject, now = f"configuration {path}".encode(errors="backslashreplace").decode(), None
    if path.is_file() and (text := path.read_text("utf-8-sig")):
        now = {"sha256": sha256(text.encode()).hexdigest(), "settings": _shown(tomllib.loads(text))}
    recorded = AuditEntry.objects.filter(subject=subject).order_by("id").values_list("after", flat=True)
    if (recorded.last() or "null") == (written := jsontext.dumps(now).decode()):
        return
    with transaction.atomic():
        sql.lock("configuration", [subject])
        if (before := recorded.last() or "null") != written:
            trail.record(trail.SYSTEM, "change", subject, before=jsontext.loads(before.encode()), after=now)


def _shown(value: Any, *path: str) -> Any:
    name = path[-1] if path else ""
    if isinstance(value, dict):
        return {key: "…" if name in _HIDDEN_TABLES else _shown(each, *path, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_shown(each) for each in value]
    if isinstance(value, int):
        return value
    if path[:1] == ("webhooks",) and name == "url":
        return _PAST_THE_HOST.sub("/…", value)
    return _IN_A_URL.sub("…", str(value)) if name.endswith("url") else str(value)
