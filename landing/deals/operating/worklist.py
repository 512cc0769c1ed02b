"""Working off breaks, several at a time. Each call stands or falls as a whole, and raises `Refused` if it falls."""

from collections.abc import Collection, Mapping

from django.db import transaction

from landing.deals.models import Break
from landing.deals.operating import acts
from landing.deals.refusals import Refused
from landing.deals.reports import queries
from landing.deals.schemas import Named, document_id

_MENDED_BY_A_LINK = ("no_order", "ambiguous_match", "one_sided")


def token(found: Break) -> str:
    """Names a break together with the figures that it has now."""
    return f"{found.id}-{found.figures}"


def unchanged(tokens: Collection[str]) -> list[Break]:
    """The breaks that still have the figures which the tokens name, so that nobody signs for unseen ones."""
    ids = {each.partition("-")[0] for each in tokens}
    return [each for each in queries.breaks({}).filter(id__among=ids) if token(each) in tokens]


def linkable(found: Break) -> list[Named]:
    """The documents that a link would move."""
    return found.record.documents if found.code in _MENDED_BY_A_LINK else []


def unlinkable(found: Break) -> list[Named]:
    """The documents that may be in the wrong deal. An order is what makes its deal."""
    return [each for each in found.record.documents if each.document != "order"] if found.deal_id else []


@transaction.atomic
def link(deal_ids: Mapping[Break, str], reason: str, actor: str) -> int:
    """Puts each break's documents into the deal chosen for it."""
    for found, deal_id in deal_ids.items():
        if not linkable(found):
            raise Refused("not_linkable", f"No link mends the break about {_subject(found)}.")
        if not (deal := queries.deal(deal_id)):
            raise Refused("required", f"Choose a deal for {_subject(found)}.")
        for document in linkable(found):
            acts.link(deal, document.key, reason, actor)
    return len(deal_ids)


@transaction.atomic
def unlink(document_ids: Mapping[Break, str], reason: str, actor: str) -> int:
    """Takes the document chosen for each break out of that break's deal."""
    for found, chosen in document_ids.items():
        if not (documents := {document_id(each.key): each for each in unlinkable(found)}):
            raise Refused("not_unlinkable", f"The break about {_subject(found)} has nothing to unlink.")
        if chosen not in documents:
            raise Refused("required", f"Choose the document to unlink in the break about {_subject(found)}.")
        acts.unlink(found.deal, documents[chosen].key, reason, actor)
    return len(document_ids)


def _subject(found: Break) -> str:
    return ":".join(found.record.documents[0].key)
