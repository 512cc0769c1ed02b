"""How the deals differ from what closes have fixed, and the lines that this makes in a close."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec

from landing.closes.pack.figures import NOTHING, Figures, FixedDeal, total
from landing.deals.matching.documents import Key
from landing.deals.schemas import document_id

Cause = Literal["new", "late_document", "amended", "cancelled", "moved", "rematched", "settings"]
Books = dict[str, FixedDeal]
"""By id, each deal as the closes up to some month have left it."""

EARLIER = "earlier periods"


class Change(msgspec.Struct, frozen=True, gc=False):
    """A deal takes the place of those that were fixed before. Either side may be missing."""

    cause: Cause
    before: list[FixedDeal]
    after: FixedDeal | None

    @property
    def deal(self) -> FixedDeal:
        return self.after or self.before[0]

    @property
    def keys(self) -> set[Key]:
        return self.deal.keys.union(*(each.keys for each in self.before))

    @property
    def difference(self) -> Figures:
        return (self.after.figures if self.after else NOTHING) - total(each.figures for each in self.before)


class Line(NamedTuple):
    period: str
    """The month of the close, or `EARLIER`."""
    cause: Cause | None
    deal: FixedDeal
    figures: Figures


def between(books: Books, deals: Iterable[FixedDeal], month: str, cancelled: Collection[Key]) -> list[Change]:
    """Returns what brings the books up to date until the month's end, by date.

    `deals` are all current ones. A deal whose id has changed is followed by its orders.
    """
    was_fixed = {key for each in books.values() for key in each.keys}
    spent, changed, homes = dict(books), [], {}
    for deal in deals:
        if books.get(deal.id) == deal and deal.counts_by(month):
            del spent[deal.id]
            continue
        homes.update(dict.fromkeys(deal.keys & was_fixed, deal))
        if deal.counts_by(month):
            changed.append(deal)
    found: list[Change] = []
    replaced: dict[str, list[FixedDeal]] = defaultdict(list)
    for old in spent.values():
        heir = _heir(old, homes)
        if heir and heir.counts_by(month):
            replaced[heir.id].append(old)
        else:
            is_moved = heir and heir.stage != "ordered"
            found.append(Change("moved" if is_moved else _loss(old.keys, cancelled), [old], None))
    found += [Change(_cause(replaced[new.id], new, was_fixed, cancelled), replaced[new.id], new) for new in changed]
    return sorted(found, key=lambda each: (each.deal.date, each.deal.id))


def enter(books: Books, changes: Collection[Change]) -> None:
    for old in (old for each in changes for old in each.before):
        del books[old.id]
    books.update((each.after.id, each.after) for each in changes if each.after)


def lines(changes: Iterable[Change], month: str) -> Iterator[Line]:
    """A deal of the month has its whole figures on a line. Of any other, only a difference is shown."""
    for change in changes:
        if change.after and change.after.month == month:
            yield Line(month, None, change.after, change.after.figures)
            yield from (Line(EARLIER, "moved", old, NOTHING - old.figures) for old in change.before)
        elif change.difference != NOTHING:
            yield Line(EARLIER, change.cause, change.deal, change.difference)


def _heir(old: FixedDeal, homes: Mapping[Key, FixedDeal]) -> FixedDeal | None:
    orders = [each.key for each in old.documents if each.document == "order" and each.key in homes]
    return homes[min(orders, key=lambda key: document_id(key) != old.id)] if orders else None


def _cause(before: list[FixedDeal], new: FixedDeal, was_fixed: set[Key], cancelled: Collection[Key]) -> Cause:
    """Names the weightiest, where there are several."""
    revisions = {each.key: each.revision for old in before for each in old.documents}
    if lost := revisions.keys() - new.keys:
        return _loss(lost, cancelled)
    gained = [each for each in new.documents if each.key not in revisions]
    if len(before) > 1 or any(each.key in was_fixed or (before and each.matched_by == "operator") for each in gained):
        return "rematched"
    if gained:
        return "late_document" if before else "new"
    return "amended" if any(each.revision != revisions[each.key] for each in new.documents) else "settings"


def _loss(keys: set[Key], cancelled: Collection[Key]) -> Cause:
    return "cancelled" if any(key in cancelled for key in keys) else "rematched"
