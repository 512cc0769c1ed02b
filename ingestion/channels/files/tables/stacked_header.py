"""A header of two rows, such as Vessel over Name and IMO, or Trade over Date."""

from itertools import zip_longest

from ingestion.channels.files.tables.header import Header
from ingestion.channels.files.tables.sheet import Row
from ingestion.config.source import Source
from ingestion.values.text import name_key

_MAIN_PARTS = {"name", "amount", "value", "code", "no", "number"}
"""Under a title that spans several columns, these mark the one that holds the thing itself."""


def stacked(upper: Row, lower: Row, source: Source) -> tuple[Header, dict[int, str]]:
    """The header that both rows make and, by column, the words that its names leave out."""
    pairs = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    titles, left_out, spans = [], {}, []
    group = ""
    for index, (above, below) in enumerate(pairs):
        # A merged title stands in its first column only, and so it does in CSV.
        group = above or (group if below else "")
        both = below if group == below else f"{group} {below}".strip()
        title = next((name for name in (both, below) if _targets(name, source)), both)
        if title != both:
            left_out[index] = group
        elif below and not _targets(both, source) and _targets(group, source):
            is_alone = above and not any(not above and below for above, below in pairs[index + 1 : index + 2])
            spans.append((not is_alone, index, group, below))
        titles.append(title)

    for is_shared, index, group, below in sorted(spans, key=lambda span: name_key(span[3]) != "name"):
        is_fed = _targets(group, source) <= Header(titles, source).columns.keys()
        if not is_shared or (not is_fed and _is_main_part(below)):
            titles[index], left_out[index] = group, below
    return Header(titles, source), left_out


def _is_main_part(words: str) -> bool:
    return name_key(words) in _MAIN_PARTS or name_key(words) in ("mt", "usd", "usdmt")


def _targets(name: str, source: Source) -> set[str]:
    return set(Header([name], source).columns)
