"""Many records' problems, told once per cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from bunkerflow.contract.problems import Problem

_MOST_ORIGINS = 20


@dataclass
class _Cause:
    first: Problem
    origins: list[str]
    count: int = 0


class Causes:
    """Groups by field and code. Of each group it keeps the first message, and where the first few were met."""

    def __init__(self) -> None:
        self._causes: dict[tuple[str, str], _Cause] = {}

    def __bool__(self) -> bool:
        return bool(self._causes)

    def add(self, problems: Iterable[Problem], origin: str) -> None:
        for problem in problems:
            cause = self._causes.setdefault((problem.field, problem.code), _Cause(problem, []))
            cause.count += 1
            if len(cause.origins) < _MOST_ORIGINS and origin not in cause.origins:
                cause.origins.append(origin)

    def to_json(self) -> list[dict[str, Any]]:
        """The commonest first."""
        return [
            {"field": field, "code": code, "count": cause.count, "message": cause.first.message, "at": cause.origins}
            for (field, code), cause in sorted(self._causes.items(), key=lambda item: -item[1].count)
        ]

    def table(self, title: str) -> Table:
        table = titled_table(title, "Records", "Field", "Cause", "Where", "For example")
        for cause in self.to_json():
            more = ", …" if len(cause["at"]) == _MOST_ORIGINS < cause["count"] else ""
            cells = f"{cause['count']:,}", cause["field"], cause["code"], ", ".join(cause["at"]) + more
            table.add_row(*map(plain, [*cells, cause["message"]]))
        return table


def titled_table(title: str, *headings: str) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Table(*columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)


def plain(text: str) -> Text:
    """A sender's text for a terminal, which must obey neither its markup nor its escape sequences."""
    return Text(printable(text))


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
