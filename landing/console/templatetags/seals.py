"""`{% seal EVENT_ID %}` says whether the audit log has an event, and offers the proof."""

from contextlib import suppress
from typing import Any

from django import template

from bunkerflow.audit.published import NotSealedYet, Published
from bunkerflow.audit.tlog import notes
from landing.sealing import EVENTS

register = template.Library()


@register.inclusion_tag("console/parts/seal.html", takes_context=True)
def seal(context: template.Context, event_id: object) -> dict[str, Any]:
    with suppress(NotSealedYet, notes.Invalid):
        log = context.render_context["audit_log"] = context.render_context.get("audit_log") or Published()
        name = EVENTS.leaf_name(event_id)
        return {"event_id": event_id, "index": log.indexes([name]).get(name), "is_stopped": bool(log.stopped_by)}
    return {"index": None}
