"""The totals over deals, with what they leave out beside them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from landing.deals.reports import queries, summary


class Standing(NamedTuple):
    total: summary.Row
    unmatched: int
    open_breaks: int
    pending: int


def of(filters: Mapping[str, Any]) -> Standing:
    """Only the totals are filtered: an unmatched document may belong to any deal."""
    found = summary.summarize([], filters)
    return Standing(found.rows[0], found.unmatched_documents, queries.breaks({"state": "open"}).count(), found.pending)
