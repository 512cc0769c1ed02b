"""Operators' decisions, which override the matching."""

import pytest

from landing.deals.matching.documents import Decision
from tests.landing.deals.matching.papers import fee, invoice, layout, matched, note, purchase, sale

S, T, FAR = sale("s"), sale("t", reference="T-2"), sale("u", reference="T-3", on=40)
B, C = purchase("b", reference="P-1"), purchase("c", reference="P-2")
D, LOOSE, BILL, FEE = note("d"), note("e", reference=""), invoice("i"), fee("f")


def link(document, *others):
    return Decision(document.key, [each.key for each in others], True)


def unlink(document, *others):
    return Decision(document.key, [each.key for each in others], False)


CASES = {
    "a link settles an ambiguous note": ([S, T, LOOSE], [link(LOOSE, T)], "et s"),
    "a link overrides a reference": ([S, FAR, D, BILL], [link(D, FAR)], "du is"),
    "what shares its reference goes along": ([FAR, D, BILL], [link(D, FAR)], "diu"),
    "but not if they are sent to two deals": (
        [T, FAR, D, BILL, note("g")],
        [link(D, FAR), link(BILL, T)],
        "du git",
    ),
    "a linked order takes its invoice along": ([S, FAR, BILL], [link(S, FAR)], "isu"),
    "a link follows the first order that is still there": ([S, FAR, D, LOOSE], [link(LOOSE, T, D, FAR)], "ds eu"),
    "a link to no current order lies dormant": ([S, D], [link(D, FAR)], "ds"),
    "so does a decision on no current document": ([S, FAR], [link(D, FAR)], "s u"),
    "the later link holds": ([S, T, LOOSE], [link(LOOSE, T), link(LOOSE, S)], "es t"),
    "a linked fee leaves its reference": ([S, FAR, FEE], [link(FEE, FAR)], "fu s"),
    "an unlinked note is unmatched": ([S, D, BILL], [unlink(D, S)], "is no_order:d"),
    "an unlinked note may join another deal": ([S, T, D], [unlink(D, S)], "dt s"),
    "unlinks add up": ([S, T, D], [unlink(D, S), unlink(D, T)], "s t no_order:d"),
    "an unlink from another deal changes nothing": ([S, T, D], [unlink(D, T)], "ds t"),
    "an unlinked note leaves a group without orders": (
        [T, D, BILL],
        [unlink(D, T)],
        "it no_order:d",
    ),
    "an unlinked fee is unmatched": ([S, FEE], [unlink(FEE, S)], "s no_order:f"),
    "an unlink ends a link": ([S, FAR, D], [link(D, FAR), unlink(D, FAR)], "ds u"),
    "a link ends an unlink": ([S, D], [unlink(D, S), link(D, S)], "ds"),
    "a link ends an unlink from a third deal": ([S, B, C], [unlink(B, S), link(C, B), link(B, C)], "bcs"),
    "an unlink ends a contrary link": ([S, FAR], [link(S, FAR), unlink(FAR, S)], "s u"),
    "and leaves other links alone": ([S, FAR, B], [link(S, FAR), unlink(B, S)], "b su"),
    "an unlinked purchase is not paired": ([S, B], [unlink(B, S)], "b s"),
    "nor is an unlinked sale": ([S, B], [unlink(S, B)], "b s"),
    "a linked purchase is not paired by nearness too": ([S, FAR, B], [link(B, FAR)], "bu s"),
    "one link leaves one way to pair the rest": ([S, T, B, C], [link(B, S)], "bs ct"),
    "so do two unlinks": ([S, T, B, C], [unlink(B, T), unlink(C, S)], "bs ct"),
}


@pytest.mark.parametrize(("documents", "decisions", "expected"), CASES.values(), ids=CASES)
def test_a_decision_overrides_the_matching(documents, decisions, expected):
    assert layout(matched(documents, decisions)) == expected


def test_each_document_says_why_it_is_in_its_deal():
    bill, linked = invoice("j", "buy", reference="P-1"), note("g", reference="", on=40)
    [deal] = matched([S, B, D, LOOSE, FEE, bill, linked], [link(linked, S)]).deals
    reasons = {name: reason for (_, name), reason in deal.matched_by.items()}
    assert reasons == dict.fromkeys("sdfj", "reference") | dict.fromkeys("be", "nearness") | {"g": "operator"}
    assert matched([S]).deals[0].matched_by == {S.key: "reference"}
    assert matched([S, LOOSE]).deals[0].matched_by == {S.key: "reference", LOOSE.key: "nearness"}
