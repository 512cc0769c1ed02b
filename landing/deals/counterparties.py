"""Merges the spellings of a counterparty's name, in all deals and in no trade.

The deals follow by themselves. To show them at once, call `following.settle` after the commit.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Q

from bunkerflow.audit import trail
from bunkerflow.database import sql
from landing.deals.matching.documents import comparable
from landing.deals.models import CounterpartyAlias, Deal, Notice, Share
from landing.deals.refusals import Refused


def names() -> dict[str, str]:
    """The name to show, by each spelling as it is compared."""
    aliases = dict(CounterpartyAlias.objects.order_by("id").values_list("key", "name"))
    return {comparable(name): name for name in aliases.values()} | aliases


def name_of(spelling: str) -> str:
    return names().get(comparable(spelling), spelling)


def dealing_with(keys: Collection[str]) -> Q:
    """Matches the deals with any of these customers or suppliers, named as they are compared."""
    named = Q(customer_key__among=keys) | Q(supplier_key__among=keys)
    return named | Q(id__in=Share.objects.filter(named).values("deal_id"))


def in_use() -> dict[str, int]:
    """Each customer and supplier, with the number of its deals."""
    spellings: dict[str, str] = {}
    deals: Counter[str] = Counter()
    counts = {Deal.objects.exclude(customer=None): Count("*"), Share.objects.all(): Count("deal", distinct=True)}
    for party, rows in product(("customer", "supplier"), counts):
        for key, name, count in rows.values_list(f"{party}_key").annotate(Max(party), count=counts[rows]):
            spellings[key] = max(name, spellings.get(key, ""))
            deals[key] += count
    return {spellings[key]: count for key, count in deals.most_common() if key}


@transaction.atomic
def merge(spelling: str, name: str, actor: str) -> CounterpartyAlias:
    """Shows `spelling`, and all that was merged into it, as `name`. A repeat changes nothing."""
    key = comparable(spelling)
    if not (key and comparable(name)):
        raise Refused("blank_name", "A counterparty's name needs a letter or a digit.")
    sql.lock("counterparties", ["aliases"])
    aliases = {str(each.key): each for each in CounterpartyAlias.objects.all()}
    if (onward := aliases.get(comparable(name))) and comparable(onward.name) != onward.key != key:
        if comparable(onward.name) == key:
            raise Refused("circular_alias", f"{name} is already merged into {onward.name}. Remove that alias first.")
        name = onward.name
    alias = aliases.setdefault(key, CounterpartyAlias(key=key, spelling=spelling))
    for each in aliases.values():
        if (each is alias or comparable(each.name) in (key, comparable(name))) and each.name != name:
            before = to_json(each) if each.pk else None
            _tell_matcher([each.spelling, each.name, name])
            each.name = name
            each.save()
            trail.record(actor, "merge", f"counterparty alias {each.pk}", before=before, after=to_json(each))
    return alias


@transaction.atomic
def remove(alias: CounterpartyAlias, actor: str) -> None:
    sql.lock("counterparties", ["aliases"])
    if stored := CounterpartyAlias.objects.filter(pk=alias.pk).first():
        _tell_matcher([stored.name])
        trail.record(actor, "remove", f"counterparty alias {stored.pk}", before=to_json(stored))
        stored.delete()


def to_json(alias: CounterpartyAlias) -> dict[str, Any]:
    return {"id": alias.pk, "spelling": alias.spelling, "name": alias.name}


def _tell_matcher(spellings: Iterable[str]) -> None:
    keys = set(map(comparable, spellings)) - {""}
    Notice.objects.bulk_create(Notice(about=Notice.About.COUNTERPARTY, subject=key) for key in keys)
