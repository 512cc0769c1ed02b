"""Makes `iexact` and `icontains` know the case of every letter, and so every search in the console and the API.

SQLite knows only that of ASCII letters, and so does PostgreSQL in a `KeyField`. Any other text is therefore looked for
with a regular expression that lists the spellings of each letter, in a syntax that both databases share.
ASCII text is too if it has ss, which may be a ß.
"""

import re
import unicodedata
from typing import Any

from django.db.models import CharField, TextField, lookups

# What case folding turns into these, and changing their case does not give back.
_FOLDED_FROM = {"ss": "ß", "σ": "ς"}  # noqa: RUF001


def _pattern(text: str) -> str:
    return "".join(map(_spellings, re.findall("(?is)ss|.", unicodedata.normalize("NFC", text))))


def _spellings(letter: str) -> str:
    """A Mac may write å as an a with a ring after it."""
    folded = letter.casefold()
    cases = {letter, folded, folded.upper(), folded.title(), _FOLDED_FROM.get(folded, folded)}
    spellings = cases | {unicodedata.normalize("NFD", each) for each in cases}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"


class _AnyCase(lookups.BuiltinLookup):  # type: ignore[type-arg]
    frame: str

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not isinstance(self.rhs, str) or (self.rhs.isascii() and "ss" not in self.rhs.lower()):
            return super().as_sql(compiler, connection)
        spelled = compiler.compile(lookups.Regex(self.lhs, self.frame.format(_pattern(self.rhs))))
        if not self.rhs.isascii():
            return spelled
        # A regular expression is slow, so only the rows that have a ß meet it.
        plain, sharp = super().as_sql(compiler, connection), compiler.compile(lookups.Contains(self.lhs, "ß"))
        return f"({plain[0]} OR ({sharp[0]} AND {spelled[0]}))", [*plain[1], *sharp[1], *spelled[1]]


class _Exact(_AnyCase, lookups.IExact):  # type: ignore[type-arg]
    frame = "^{}$"


class _Contains(_AnyCase, lookups.IContains):
    frame = "{}"


def register() -> None:
    for field in (CharField, TextField):
        field.register_lookup(_Exact)
        field.register_lookup(_Contains)
