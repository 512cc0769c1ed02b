"""What people and databases write where they have no value."""

import re
from functools import lru_cache

from ingestion.values.text import name_key

_WORDS = {
    *["null", "none", "nil", "nan", "nat", "na", "undefined", "blank", "empty", "missing", "objectobject"],
    *["unknown", "notknown", "notavailable", "notapplicable", "notassigned", "unassigned", "notset", "notspecified"],
    *["tba", "tbc", "tbd", "tbn", "tobeadvised", "tobeannounced", "tobeconfirmed", "tobedetermined", "tobenominated"],
    *["do", "ditto", "dito", "idem", "same", "sameasabove", "asabove", "seeabove", "同上"],
}
_MARKS = re.compile(
    r"""\\N|#|[nN]/[dD]|k\. ?A\.|,,|\.{3,}|[-\u2010-\u2015\u2212_?"'\u2018-\u201f\u2033\u3003\u2026»\s]+"""
)
_LONGEST = 20


@lru_cache(maxsize=1024)
def is_placeholder(text: str) -> bool:
    """`NULL`, `n/a`, `TBA`, a dash, a ditto mark and their like."""
    if len(text) > _LONGEST or text[-1:].isdigit():
        return False
    return name_key(text) in _WORDS or bool(_MARKS.fullmatch(text))
