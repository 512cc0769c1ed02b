"""Decides which documents make a deal. The steps are numbered as in docs/deals.md."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from landing.deals.matching import breaks
from landing.deals.matching.breaks import Break
from landing.deals.matching.deal import Deal, MatchedBy
from landing.deals.matching.decisions import Decisions
from landing.deals.matching.documents import Decision, Document, Key, Settings, comparable
from landing.deals.matching.groups import Calendar, Group, merge, of_one_side
from landing.deals.matching.sets import connected


class Match(NamedTuple):
    """Each document is in exactly one deal, or is the one document of a break without a deal."""

    deals: list[Deal]
    breaks: list[Break]


def match(documents: Iterable[Document], settings: Settings, decisions: Sequence[Decision] = ()) -> Match:
    """Matches the documents, with one result in whatever order they are given. The decisions come oldest first.

    Each ship is matched by itself. Only a fee's reference or a decision reaches from one ship to another.
    """
    everything, window = sorted(documents, key=attrgetter("key")), settings.window_days
    sided = [each for each in everything if each.side or each.kind == "delivery"]
    unmatched = [(each, "no_side") for each in everything if not (each.side or each.kind == "delivery")]
    decided = Decisions(decisions, sided)  # step 6 bears on all the others

    # Step 1. Step 2 is `Calendar`.
    fuel = [each for each in sided if not each.is_fee]
    references = _references(fuel, window)
    groups = decided.split(_by_reference(fuel, references)) + [Group([each]) for each in sided if each.is_fee]

    # Step 3. What an operator has paired may leave just one way to pair the rest.
    merged = decided.join(groups, _back_to_back(groups, window, decided))
    if decided:
        merged = merge(merged, list(_back_to_back(merged, window, decided)))

    # Steps 4 and 5.
    told = {group: list(group.documents) for group in merged if group.orders}
    loose = [group for group in merged if not group.orders and not group.documents[0].is_fee]
    fees = [group for group in merged if not group.orders and group.documents[0].is_fee]
    for group, near in _nearest(loose, told, window, decided):
        if len(near) == 1:
            told[near[0]] += group.documents
        else:
            unmatched += [(each, "ambiguous_match" if near else "no_order") for each in group.documents]
    group_of = {each.key: group for group in groups for each in group.documents}

    def deal_of(group: Group) -> Deal:
        return Deal(told[group], _reasons(told[group], group_of, decided), references, settings)

    deals, charged = {group: deal_of(group) for group in told}, set()
    for fee, largest in _largest(fees, deals, references, decided):
        if largest:
            told[largest] += fee.documents
            charged.add(largest)
        else:
            unmatched += [(each, "no_order") for each in fee.documents]
    deals |= {group: deal_of(group) for group in charged}

    by_order = {order.key: deal for group, deal in deals.items() for order in group.orders}
    found = [
        *(each for deal in deals.values() for each in breaks.within(deal, settings)),
        *breaks.one_sided(deals, window),
        *breaks.possible_duplicates(groups, by_order, window),
        *breaks.unmatched(unmatched, deals, window),
    ]
    return Match(sorted(deals.values(), key=attrgetter("key")), found)


def _references(fuel: list[Document], window: int) -> dict[Key, str]:
    """Each document's reference as it is compared. It is blank if it names a term contract."""
    references = {each.key: comparable(each.reference) for each in fuel}
    stated: dict[Hashable, list[date]] = defaultdict(list)
    for each in fuel:
        if each.kind == "order" and each.delivery_date:
            stated[each.vessel, each.grade, references[each.key]].append(each.delivery_date)
    if contracts := {name for name, days in stated.items() if (max(days) - min(days)).days > window}:
        references |= {each.key: "" for each in fuel if (each.vessel, each.grade, references[each.key]) in contracts}
    return references


def _by_reference(fuel: list[Document], references: dict[Key, str]) -> list[Group]:
    """Groups the documents for one ship and grade that share a reference or a BDN number."""
    first_with: dict[Hashable, Key] = {}
    pairs = [
        (each.key, first)
        for each in fuel
        for what, name in (("reference", references[each.key]), ("bdn", comparable(each.bdn_number)))
        if name and (first := first_with.setdefault((each.vessel, each.grade, what, name), each.key)) != each.key
    ]
    by_key = {each.key: each for each in fuel}
    return [Group(list(map(by_key.__getitem__, keys))) for keys in connected(by_key, pairs)]


def _back_to_back(groups: list[Group], window: int, decided: Decisions) -> Iterator[tuple[Group, Group]]:
    """Pairs a group of one side with the near groups of the other at its port, if they are near no further one."""
    sells, buys = of_one_side(groups)
    if not (sells and buys):
        return
    opposite = dict.fromkeys(sells, Calendar(buys, window, by_port=True))
    opposite |= dict.fromkeys(buys, Calendar(sells, window, by_port=True))
    rivals = {group for group, calendar in opposite.items() if len(decided.two_of(calendar, group)) > 1}
    for group, calendar in opposite.items():
        if rivals.isdisjoint(decided.near(calendar, group)):
            yield from ((group, other) for other in decided.near(calendar, group))


def _nearest(
    loose: list[Group], deals: Iterable[Group], window: int, decided: Decisions
) -> Iterator[tuple[Group, list[Group]]]:
    """Yields each group with the deal that it joins, or else with none or two of the deals that it is near."""
    if loose:
        anywhere, by_port = Calendar(deals, window), Calendar(deals, window, by_port=True)
        for group in loose:
            at_its_port = decided.two_of(by_port, group)
            yield group, at_its_port if len(at_its_port) == 1 else decided.two_of(anywhere, group)


def _largest(
    fees: list[Group], deals: dict[Group, Deal], references: dict[Key, str], decided: Decisions
) -> Iterator[tuple[Group, Group | None]]:
    """Yields each fee with the largest deal that has its reference: of its own ship, if it names one that has any."""
    wanted = {comparable(fee.documents[0].reference) for fee in fees} - {""}
    having: dict[tuple[str, str], list[Group]] = defaultdict(list)
    for group in sorted(deals if wanted else (), key=lambda group: (-deals[group].tonnes, deals[group].key)):
        for order in group.orders:
            if (reference := references[order.key]) in wanted:
                having[reference, order.vessel].append(group)
                having[reference, ""].append(group)
    for fee in fees:
        reference, vessel = comparable(fee.documents[0].reference), fee.documents[0].vessel
        largest_first = having.get((reference, vessel)) or having.get((reference, ""), [])
        yield fee, next((group for group in largest_first if decided.allow(fee, group)), None)


def _reasons(documents: list[Document], group_of: dict[Key, Group], decided: Decisions) -> dict[Key, MatchedBy]:
    """Says why each document is in its deal. The deal's first order stands for it, sell side first."""
    if len(documents) == 1 and not decided:
        return {documents[0].key: "reference"}
    _, first = min([(each.side != "sell", each.key) for each in documents if each.kind == "order"])
    reasons: dict[Key, MatchedBy] = {}
    for each in documents:
        group = group_of[each.key]
        by_reference = group is group_of[first] or each.is_fee or (group.orders and each.kind != "order")
        reasons[each.key] = "operator" if decided.has_linked(each) else "reference" if by_reference else "nearness"
    return reasons
