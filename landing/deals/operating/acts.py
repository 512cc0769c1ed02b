"""What an operator does about deals and breaks. Each act is audited, and a repeat changes nothing.

An act that cannot be carried out raises `Refused`. Several in one transaction stand or fall together. The deals follow
by themselves; to show them at once, call `following.settle` after the commit.
"""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.database import sql
from landing.deals.matching.documents import Key
from landing.deals.models import Acceptance, Break, Deal, Decision, Notice
from landing.deals.refusals import NotFound, Refused
from landing.deals.reports import queries
from landing.deals.schemas import document_id
from landing.deals.upkeep import lanes


def link(deal: Deal, key: Key, reason: str, actor: str) -> Decision:
    """Puts a document into the deal, by tying it to the deal's orders."""
    return _decide(deal, key, reason, actor, links=True)


def unlink(deal: Deal, key: Key, reason: str, actor: str) -> Decision:
    """Keeps a document out of the deal, whether or not it is there now."""
    return _decide(deal, key, reason, actor, links=False)


def deal_after(decision: Decision) -> Deal | None:
    """The deal that the decision was about, whatever its id has become."""
    return next(filter(None, map(queries.deal_of, [*decision.other_keys, decision.key])), None)


@transaction.atomic
def withdraw(decision_id: int, actor: str) -> Decision:
    sql.lock("decisions", ["all"])
    if not (decision := Decision.objects.filter(id=decision_id).first()):
        raise NotFound(f"There is no decision {decision_id}.")
    if not decision.withdrawn_at:
        before, decision.withdrawn_at = decision_json(decision), timezone.now()
        decision.save()
        _tell_matcher(decision)
        trail.record(
            actor,
            "withdraw",
            f"decision {decision.pk}",
            before=before,
            after=decision_json(decision),
            record_id=decision.record_id,
        )
    return decision


@transaction.atomic
def accept(breaks: Collection[Break], reason: str, actor: str) -> int:
    """Closes the breaks for as long as they have the figures that they were read with. Returns how many were open."""
    reason = _given(reason)
    sql.lock("acceptances", ["all"])
    accepted = queries.acceptances(breaks)
    new = {each.figures: each for each in breaks if each.id not in accepted}
    Acceptance.objects.bulk_create(Acceptance(figures=figures, reason=reason, actor=actor) for figures in new)
    changes = (_change(each, each.record, {"reason": reason}) for each in new.values())
    trail.record_many(actor, "accept", changes, reason=reason)
    return len(new)


@transaction.atomic
def reopen(breaks: Collection[Break], actor: str) -> int:
    """Takes back the acceptance of the breaks. Returns how many had one."""
    sql.lock("acceptances", ["all"])
    accepted = queries.acceptances(breaks)
    changes = [_change(each, {"reason": accepted[each.id].reason}, None) for each in set(breaks) if each.id in accepted]
    trail.record_many(actor, "reopen", changes)
    return Acceptance.objects.filter(figures__among={each.figures for each in accepted.values()}).delete()[0]


def decision_json(decision: Decision) -> dict[str, Any]:
    return {
        "id": decision.pk,
        "action": "link" if decision.links else "unlink",
        **_named(decision.key),
        "others": list(map(_named, decision.other_keys)),
        "reason": decision.reason,
        "decidedBy": decision.actor,
        "decidedAtUtc": decision.decided_at.isoformat(),
        "withdrawnAtUtc": decision.withdrawn_at and decision.withdrawn_at.isoformat(),
    }


@transaction.atomic
def _decide(deal: Deal, key: Key, reason: str, actor: str, *, links: bool) -> Decision:
    reason, name = _given(reason), ":".join(key)
    sql.lock("decisions", ["all"])
    if not (document := lanes.filed([key]).get(key)):
        raise NotFound(f"{name} is no current trade.")
    if not (document.side or document.kind == "delivery"):
        raise Refused("no_side", f"{name} has no side. Give its source one, in `fields` or `defaults`.")
    rest = [each for each in deal.record.documents if each.key != key]
    orders = [each.key for each in rest if each.document == "order"]
    earlier = Decision.objects.filter(source=key[0], record_id=key[1], withdrawn_at=None).order_by("-id")
    for each in earlier:
        if each.links != links:
            break
        # An unlinked order takes the deal's id with it, so a repeat finds it there as the only order.
        if not (orders and set(orders).isdisjoint(each.other_keys)):
            return each
        if links:  # only the latest link holds
            break
    if not (others := orders or ([] if links else [each.key for each in rest])):
        raise Refused("only_order", f"{name} is this deal's only order.")
    decision = Decision.objects.create(
        source=key[0], record_id=key[1], links=links, others=others, reason=reason, actor=actor
    )
    _tell_matcher(decision)
    after = decision_json(decision) | {"dealId": deal.id}
    trail.record(actor, after["action"], f"decision {decision.pk}", after=after, reason=reason, record_id=key[1])
    return decision


def _change(found: Break, before: object, after: object) -> trail.Change:
    return trail.Change(f"break {found.id}", before, after, found.record.documents[0].source_record_id)


def _tell_matcher(decision: Decision) -> None:
    ids = map(document_id, [decision.key, *decision.other_keys])
    Notice.objects.bulk_create(Notice(about=Notice.About.DOCUMENT, subject=id) for id in ids)


def _given(reason: str) -> str:
    if not reason.strip():
        raise Refused("required", "Give a reason.")
    return reason.strip()


def _named(key: Key) -> dict[str, str]:
    return {"sourceSystem": key[0], "sourceRecordId": key[1]}
