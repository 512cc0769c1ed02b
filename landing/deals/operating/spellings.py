"""Suggests which counterparties' names are spellings of one. Only a person merges them."""

import re
import unicodedata
from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

_LEGAL_FORMS = "ab ag aps as asa bv co company corp dmcc fze fzco gmbh inc limited llc lp ltd nv oy plc pte sa spa srl"
_FILLERS = {"and", "the", *_LEGAL_FORMS.split()}
_LEAST_LIKENESS = 0.9


class Suggestion(NamedTuple):
    spelling: str
    name: str
    """The one that more deals have."""


def suggest(deals_by_name: Mapping[str, int]) -> list[Suggestion]:
    """Pairs names that differ by a legal form, an accent or a slip. Only neighbours in the alphabet are compared."""
    cores = sorted((core, name) for name in deals_by_name if (core := _core(name)))
    alike = [[name] for _, name in cores[:1]]
    for (before, _), (core, name) in pairwise(cores):
        if SequenceMatcher(None, before, core).ratio() < _LEAST_LIKENESS:
            alike.append([])
        alike[-1].append(name)
    ranked = (sorted(names, key=lambda name: (-deals_by_name[name], name)) for names in alike)
    return [Suggestion(spelling, usual) for usual, *others in ranked for spelling in others]


def _core(name: str) -> str:
    """Drops accents, punctuation and legal forms. A word is joined first, so that `A/S` and `B.V.` are known."""
    words = (re.sub(r"\W", "", word) for word in unicodedata.normalize("NFKD", name).casefold().split())
    return "".join(word for word in words if word not in _FILLERS)
