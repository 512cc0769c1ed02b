"""Groups of documents, and finding those that are near each other in time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from operator import itemgetter

from landing.deals.matching.documents import Document, Key, Side
from landing.deals.matching.sets import connected

_DAYS_TO_DELIVER = 30
_DAYS_TO_INVOICE = 45
_FIRST_DAY = itemgetter(0)


def span(document: Document) -> tuple[int, int]:
    """The first and the last day on which the document's fuel may have been delivered, as ordinals."""
    day = (document.delivery_date or document.traded_on).toordinal()
    if document.delivery_date or document.kind == "delivery":
        return day, day
    return (day, day + _DAYS_TO_DELIVER) if document.kind == "order" else (day - _DAYS_TO_INVOICE, day)


class Group:
    """Documents that are known to tell of the same fuel."""

    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents
        self.orders: list[Document] = []
        self.sides: set[Side | None] = set()
        for each in documents:
            if each.kind == "order":
                self.orders.append(each)
                self.sides.add(each.side)
        self.leading = self.orders or [each for each in documents if each.kind == "delivery"] or documents
        """Those that say when and where."""

    @cached_property
    def keys(self) -> set[Key]:
        return {document.key for document in self.documents}


def merge(groups: list[Group], pairs: list[tuple[Group, Group]]) -> list[Group]:
    """Makes one group of each set that the pairs connect."""
    if not pairs:
        return groups
    sets = connected(groups, pairs)
    return [Group([each for group in them for each in group.documents]) if them[1:] else them[0] for them in sets]


def of_one_side(groups: Collection[Group]) -> tuple[list[Group], list[Group]]:
    """Gives those that have only sell orders, and those that have only buy orders."""
    sell, buy = {"sell"}, {"buy"}
    return [each for each in groups if each.sides == sell], [each for each in groups if each.sides == buy]


class Calendar:
    """Groups by ship, grade and span. A question costs as much as is read of its answer, however busy the ship."""

    def __init__(self, groups: Iterable[Group], window_days: int, *, by_port: bool = False) -> None:
        self._window_days, self._by_port = window_days, by_port
        # Among spans of one length, those near a given span are one stretch of the list by first day.
        self._spans: dict[tuple[str, ...], dict[int, list[tuple[int, Group]]]] = defaultdict(dict)
        for group in groups:
            for document in group.leading:
                first, last = span(document)
                self._spans[self._page(document)].setdefault(last - first, []).append((first, group))
        for by_length in self._spans.values():
            for spans in by_length.values():
                spans.sort(key=_FIRST_DAY)

    def near(self, group: Group) -> Iterator[Group]:
        """Yields each other group, once, that has its ship and grade and a span within the window of one of its own."""
        seen = {group}
        for document in group.leading:
            first, last = span(document)
            for length, spans in self._spans.get(self._page(document), {}).items():
                start = bisect_left(spans, first - self._window_days - length, key=_FIRST_DAY)
                for at in range(start, bisect_right(spans, last + self._window_days, key=_FIRST_DAY)):
                    if (other := spans[at][1]) not in seen:
                        seen.add(other)
                        yield other

    def _page(self, document: Document) -> tuple[str, ...]:
        return document.vessel, document.grade, document.port if self._by_port else ""
