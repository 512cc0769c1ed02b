"""How operators' decisions override the matching. One that names no current document lies dormant."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from landing.deals.matching.documents import Decision, Document, Key
from landing.deals.matching.groups import Calendar, Group, merge


class Decisions:
    def __init__(self, decisions: Sequence[Decision], documents: Iterable[Document]) -> None:
        """Takes the decisions oldest first. A link ends its document's earlier ones; an unlink, contrary links."""
        kinds = {each.key: each.kind for each in documents} if decisions else {}
        self._anchors: dict[Key, Key] = {}
        """By linked document, the order that it follows."""
        self._unlinked: dict[Key, set[Key]] = {}
        for decision in (each for each in decisions if each.document in kinds):
            self._anchors.pop(decision.document, None)
            if not decision.links:
                self._unlinked.setdefault(decision.document, set()).update(decision.others)
                for key in [key for key in decision.others if self._anchors.get(key) == decision.document]:
                    del self._anchors[key]
            elif anchor := next((key for key in decision.others if kinds.get(key) == "order"), None):
                self._anchors[decision.document] = anchor
                self._unlinked.pop(decision.document, None)

    def __bool__(self) -> bool:
        return bool(self._anchors or self._unlinked)

    def has_linked(self, document: Document) -> bool:
        return document.key in self._anchors

    def split(self, groups: list[Group]) -> list[Group]:
        """Takes the documents that an operator has placed out of the groups that their references give them."""
        return [part for group in groups for part in self._parts(group)] if self else groups

    def join(self, groups: list[Group], pairs: Iterable[tuple[Group, Group]]) -> list[Group]:
        """Merges each linked document's group with its order's, and the pairs that no link has taken apart."""
        group_of = {each.key: group for group in groups for each in group.documents} if self else {}
        links = [(group_of[key], group_of[anchor]) for key, anchor in self._anchors.items()]
        moved = {group for group, _ in links}
        return merge(groups, [*links, *filter(moved.isdisjoint, pairs)])

    def allow(self, one: Group, other: Group) -> bool:
        return not (self._unlinked and (self._keep_out(one, other) or self._keep_out(other, one)))

    def near(self, calendar: Calendar, group: Group) -> Iterator[Group]:
        """Yields the near groups that this one may join."""
        return (other for other in calendar.near(group) if self.allow(group, other))

    def two_of(self, calendar: Calendar, group: Group) -> list[Group]:
        """Gives enough of those to tell none from one, and one from several."""
        return list(islice(self.near(calendar, group), 2))

    def _parts(self, group: Group) -> list[Group]:
        """What cannot be a deal without its linked documents goes where they go, if that is one place."""
        unlinked = [each for each in group.documents if self._leaves(each, group)]
        linked: dict[Key, list[Document]] = defaultdict(list)
        rest = []
        for each in group.documents:
            if anchor := self._anchors.get(each.key):
                linked[anchor].append(each)
            elif each not in unlinked:
                rest.append(each)
        parts = [*linked.values(), *([each] for each in unlinked)]
        if len(linked) == 1 and all(each.kind != "order" for each in rest):
            parts[0] += rest
        elif rest:
            parts.append(rest)
        return list(map(Group, parts))

    def _leaves(self, document: Document, group: Group) -> bool:
        """An unlinked document stays with orders that it was not parted from, so an order keeps its own invoice."""
        parted_from = self._unlinked.get(document.key)
        return parted_from is not None and not (group.orders and parted_from.isdisjoint(group.keys))

    def _keep_out(self, one: Group, other: Group) -> bool:
        return any(not self._unlinked[key].isdisjoint(other.keys) for key in one.keys if key in self._unlinked)
