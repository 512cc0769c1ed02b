"""Lists the imports that were made before there was a list, as far as their batches tell."""

import re
from datetime import timedelta
from hashlib import blake2b
from typing import Any

from django.db import migrations
from django.db.models import Count, Q

_CANCELLED = blake2b(b"cancelled", digest_size=16).digest()
_FULL_BATCH = 5000
_LONGEST_PAUSE = timedelta(minutes=5)


def list_imports(apps: Any, editor: Any) -> None:
    """A file's batch continues an import only straight after a full one: two files are never taken for one."""
    batches, revisions, imports, pulls = (
        apps.get_model("ingestion", name).objects.using(editor.connection.alias)
        for name in ("Batch", "Revision", "Import", "PullRun")
    )
    unlisted = batches.filter(channel__in=["File", "Batch"], import_id=None).defer("raw_records").order_by("id")
    unfinished: dict[Any, Any] = {}
    after = 0
    while page := list(unlisted.filter(id__gt=after)[:1000]):
        after = page[-1].pk
        for batch in page:
            pull = re.match(r"pull (\d+), ", batch.origin)
            if not (pull or batch.origin.startswith("file ")) or (pull and not batch.accepted):
                continue
            name = f"pull {pull[1]} of {batch.source}" if pull else batch.origin.removeprefix("file ")
            if pull:
                run = imports.filter(kind="pull", name=name).first() if unfinished.get(batch.source) == name else None
                unfinished[batch.source] = name
            else:
                run = unfinished.pop((batch.source, name), None)
                run = run if run and batch.received_at - run.finished_at < _LONGEST_PAUSE else None
            if run is None:
                by = pull and pulls.filter(pk=pull[1]).values_list("started_by", flat=True).first()
                kind = "pull" if pull else "file"
                run = imports.create(
                    kind=kind, source=batch.source, name=name, started_by=by or "", started_at=batch.received_at
                )
            counts = revisions.filter(batch_id=batch.pk).aggregate(
                made=Count("number", filter=Q(number=1) & ~Q(digest=_CANCELLED)),
                cancelled=Count("number", filter=Q(digest=_CANCELLED)),
            )
            counts |= {"amended": max(batch.accepted - sum(counts.values()), 0)}
            for column, count in (counts | {"duplicate": batch.duplicate, "rejected": batch.rejected}).items():
                setattr(run, column, getattr(run, column) + count)
            run.finished_at = batch.received_at
            run.save()
            batches.filter(pk=batch.pk).update(import_id=run.pk)
            if not pull and batch.received >= _FULL_BATCH:
                unfinished[batch.source, name] = run


class Migration(migrations.Migration):
    dependencies = [("ingestion", "0005_imports")]

    operations = [migrations.RunPython(list_imports, migrations.RunPython.noop)]
