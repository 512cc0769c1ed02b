"""Downloading the proof that an event is in the audit log."""

from uuid import UUID

import msgspec
from django.http import Http404, HttpRequest, HttpResponse

from bunkerflow.audit.published import NotSealedYet, Published
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.tree import Damaged
from landing.console import permissions
from landing.console.pages.base import page
from landing.sealing import EVENTS


@page(permissions.VIEW_TRADES)
def download(request: HttpRequest, event_id: UUID) -> HttpResponse:
    """Gives what `GET /audit/proof` gives."""
    try:
        log = Published()
        proof = next((proof for _, proof in log.proofs([EVENTS.leaf_name(event_id)])), None)
    except NotSealedYet:
        raise Http404 from None
    except (Damaged, notes.Invalid) as error:
        return HttpResponse(f"{error} Run `bunkerflow audit verify`.", "text/plain; charset=utf-8", status=409)
    if proof is None:
        raise Http404
    saved_as = {"Content-Disposition": f'attachment; filename="proof-{event_id}.json"'}
    return HttpResponse(msgspec.json.encode(log.to_json(proof)), "application/json", headers=saved_as)
