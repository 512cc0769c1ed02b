"""Draws up a close from the audit log alone, so that no figure rests on a table that was never signed."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from bunkerflow.audit import withdrawals
from bunkerflow.audit.models import Log
from bunkerflow.audit.published import Published
from bunkerflow.audit.tlog import merkle, proofs
from bunkerflow.audit.tree import TILE_WIDTH, Damaged, Tree
from landing.closes import store
from landing.closes.pack import changes, checking, contents, tables
from landing.closes.pack.changes import Change
from landing.closes.pack.contents import Closed, Listed, Manifest, Proven
from landing.closes.pack.evidence import Evidence, decode_act
from landing.closes.pack.figures import FixedDeal
from landing.closes.pack.tables import OpenItem
from landing.deals.configuration import Rules
from landing.deals.matching.documents import Key, comparable
from landing.deals.matching.sets import connected
from landing.deals.upkeep import lanes


class Draft(NamedTuple):
    record: Closed
    files: dict[str, bytes]


def draw_up(
    log: Published, month: str, earlier: Sequence[store.Close], rules: Rules, open_items: Sequence[OpenItem]
) -> Draft:
    """Raises `Damaged`, the log's or the store's."""
    evidence = Evidence(rules)
    _read(log, evidence, earlier)
    parts = [(keys, list(evidence.deals(keys))) for keys in _independent_parts(evidence)]
    deals = (deal for _, found in parts for deal in found)
    changed = changes.between(store.books(earlier), deals, month, evidence.cancelled)
    behind = _trades_behind(changed, parts, evidence)
    rulings = [
        each for each in evidence.rulings if not behind.isdisjoint([each.decision.document, *each.decision.others])
    ]
    lines = list(changes.lines(changed, month))
    files = {
        contents.WORKBOOK: tables.as_workbook(
            [tables.of_totals(lines), tables.of_deals(lines), tables.of_open_items(open_items)]
        ),
        contents.TOTALS: tables.as_csv(tables.of_totals(lines)),
        contents.DEALS: tables.as_csv(tables.of_deals(lines)),
        contents.OPEN_ITEMS: tables.as_csv(tables.of_open_items(open_items)),
        contents.CHANGES: contents.as_lines(changed),
        contents.EVENTS: _proven(log, {evidence.trades[key].leaf_name for key in behind}),
        contents.DECISIONS: _proven(log, {name for _, name in (*rulings, *evidence.aliases)}),
        contents.SETTINGS: contents.as_json(rules),
    }
    previous = earlier[-1].record.manifest_sha256 if earlier else None
    listed = {name: Listed.of(content) for name, content in files.items()}
    files[contents.MANIFEST] = contents.as_json(Manifest(1, month, previous, log.note, signing_keys(log), listed))
    figures = tables.closed(lines), tables.earlier(lines), len(open_items)
    record = Closed(month, Listed.of(files[contents.MANIFEST]).sha256, log.checkpoint.size, *figures)
    checking.recompute(files.__getitem__, record, log.checkpoint)  # a close cannot be taken back
    return Draft(record, files)


def signing_keys(log: Published) -> list[str]:
    return list(map(str, log.keys[:2]))


def _read(log: Published, evidence: Evidence, earlier: Sequence[store.Close]) -> None:
    """Gives every leaf to the evidence, and checks that the stored closes are the logged ones."""
    logged: dict[str, str] = {}
    for leaf in _leaves(log):
        evidence.add(leaf)
        if proofs.name_of(leaf).startswith("act ") and (act := decode_act(leaf)).action == contents.ACTION:
            logged[act.subject] = bytes(act.after).decode()
    stored = {str(each.act.subject): each.act.after for each in earlier}
    if odd := [subject for subject in logged | stored if logged.get(subject) != stored.get(subject)]:
        raise store.Damaged(min(odd).removeprefix(contents.subject("")), "It is not as the audit log has it.")


def _leaves(log: Published) -> Iterator[bytes]:
    """Yields all that stand, and raises at the end unless they are the signed ones."""
    row, size, frontier = Log.objects.latest("id"), log.checkpoint.size, merkle.Frontier()
    withdrawn = {index for index, _, action in withdrawals.of(row) if action == withdrawals.WITHDRAW}
    for first in range(0, size, TILE_WIDTH):
        leaves = Tree(row).leaves(first // TILE_WIDTH)
        for index in range(first, min(first + TILE_WIDTH, size)):
            frontier.add(merkle.leaf_hash(leaf := leaves.get(index, b"")))
            if index not in withdrawn:
                yield leaf
    if frontier.root != log.checkpoint.root:
        raise Damaged("Its leaves are not those that were signed.")


def _independent_parts(evidence: Evidence) -> list[list[Key]]:
    """Divides the trades into parts that have no bearing on each other's deals."""
    documents = {key: each.document for key, each in evidence.trades.items() if each.document}
    lane_of = {key: lanes.lane_of(each) for key, each in documents.items()}
    members: dict[str, list[Key]] = {}
    for key, lane in lane_of.items():
        members.setdefault(lane, []).append(key)
    orders = (each for each in documents.values() if each.kind == "order")
    charged = ((lane_of[each.key], lanes.fee_lane(comparable(each.reference))) for each in orders)
    decided = (
        (lane_of[decision.document], lane_of[other])
        for decision, _ in evidence.rulings
        for other in decision.others
        if decision.document in lane_of and other in lane_of
    )
    ties = [*(pair for pair in charged if pair[1] in members), *decided]
    return [[key for lane in tied for key in members[lane]] for tied in connected(members, ties)]


def _trades_behind(
    changed: Sequence[Change], parts: Sequence[tuple[list[Key], list[FixedDeal]]], evidence: Evidence
) -> set[Key]:
    """Chooses the deals' own documents. Where those alone would match otherwise, it takes their whole part."""
    concerned = set().union(*(each.keys for each in changed)) & evidence.trades.keys()
    behind = set(concerned)
    for keys, deals in parts:
        if own := concerned.intersection(keys):
            touched = [each for each in deals if not own.isdisjoint(each.keys)]
            own.update(*(each.keys for each in touched))
            is_enough = len(own) == len(keys) or list(evidence.deals(own)) == touched
            behind.update(own if is_enough else keys)
    return behind


def _proven(log: Published, names: Collection[str]) -> bytes:
    return contents.as_lines(Proven(msgspec.Raw(each.leaf), each.index, each.proof) for _, each in log.proofs(names))
