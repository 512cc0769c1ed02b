"""How a source spells numbers and times."""

from typing import Literal

import msgspec

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


class Dialect(msgspec.Struct, frozen=True, omit_defaults=True):
    """A source's decimal mark, order of dates and time zone. What is declared is binding."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    timezone: str = "UTC"
    settled: dict[str, str] = {}
    """By contract field, the mark or order that a table's column shows. It decides ambiguous cells only."""
    mapping: str = ""
    """For a record of a file, the settings that were chosen for its columns, in TOML. They complete the source's."""
