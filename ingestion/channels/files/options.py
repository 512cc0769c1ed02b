"""What one import may say about its file, over what its source is configured to say."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from ingestion.config.source import Source
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect


@dataclass(frozen=True, kw_only=True)
class Options:
    dry_run: bool = False
    reread: bool = False
    """Judges the rows again although this very file was imported before."""
    new_source: bool = False
    """Confirms a source that is new, although another one has the file's trades."""
    may_be_unfinished: bool = False
    """The file's sender may only have paused, so a last row that seems cut off is rejected."""
    sheet: str | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    mapping: str | None = None
    """Settings in TOML, in place of any saved mapping. A real import saves them for the file's columns."""

    def dialect(self, source: Source) -> Dialect:
        said = {"decimal": self.decimal, "date_order": self.date_order, "timezone": self.timezone}
        return replace(source.dialect, **{key: value for key, value in said.items() if value})


def known_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as Europe/Copenhagen") from None
