"""What the labels on a row's amounts mean for its record."""

from collections.abc import Iterator

from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.tables import label_words
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import Row, StyledRow
from ingestion.channels.files.tables.spoilt_cells import spoilt
from ingestion.config.source import Source
from ingestion.values.amounts import currencies
from ingestion.values.amounts.measures import SCALES, is_final


def judge(layout: Layout, source: Source, row: Row) -> tuple[dict[str, str], list[Problem]]:
    """Remarks for the pipeline to judge, and a problem for each amount of which the sheet itself says two things."""
    remarks: dict[str, str] = {}
    problems = []
    for field, index, place, label in _labels(layout, row):
        if not label_words.is_unusual(label):
            continue
        title = layout.header.names[index]
        scale = layout.cell(row, SCALES[field]) or source.defaults.get(SCALES[field], "")
        said = label_words.said(f"{place} of {title}", label)
        is_contradicted = is_final(field, title) or (scale and not label_words.is_unusual(scale))
        # A title that says USD or MT outranks a format. A row of units is the title's own second line.
        if (place == "format" and is_final(field, title)) or (said and not is_contradicted):
            remarks |= said
        elif not layout.cancels(row):
            message = f"The {place} of {quote(title)} says {quote(label)}, which is not how the column would be read."
            problems.append(spoilt(field, message))
    return remarks | _currencies_elsewhere(layout, row), problems


def _labels(layout: Layout, row: Row) -> Iterator[tuple[str, int, str, str]]:
    looks = row.looks if isinstance(row, StyledRow) else {}
    for field in SCALES:
        if (index := layout.place(row, field)) is not None:
            if index in looks and looks[index].label:
                yield field, index, "format", looks[index].label
            if index in layout.units:
                yield field, index, "unit", layout.units[index]


def _currencies_elsewhere(layout: Layout, row: Row) -> dict[str, str]:
    """A total in euros casts doubt on a price that shows no currency of its own."""
    looks, price = row.looks if isinstance(row, StyledRow) else {}, layout.place(row, "priceUsdPerMt")
    if price is None or price in layout.units or (price in looks and looks[price].label):
        return {}
    return {
        f"(format of {layout.header.names[index] or f'column {index + 1}'})": look.label
        for index, look in looks.items()
        if look.label
        and index < len(layout.header.names)
        and currencies.currency_of(look.label) not in (None, currencies.USD)
    }
