"""UN/LOCODEs, and telling them from the names of ports."""

import csv
import re
import string
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.port_names import HUBS, PortNames
from ingestion.values.text import spelling_key

SHIPPED_LIST = Path(__file__).parent / "data" / "unlocode-2023-1-seaports.csv"

_CODE = re.compile(r"[A-Z]{2}[A-Z2-9]{3}")
_COUNTRY_MARK = re.compile(r"(?<=^[A-Z]{2})[-\u2010-\u2013/_.:]")
_WRITTEN_CODE = r"(?P<code>[A-Z]{2}[- ]?[A-Z2-9]{3})"
_NAME_AND_CODE = [
    re.compile(rf"(?P<name>.+?) ?(?:[(\[,/|:]| [-\u2013]) ?{_WRITTEN_CODE} ?[)\]]?"),
    re.compile(rf"{_WRITTEN_CODE}(?: ?[(\[,/|:\u2013-] ?| )(?P<name>.+?)[)\]]?"),
]
_MOST_SUGGESTIONS = 5


class PortList:
    def __init__(self, ports: Iterable[tuple[str, str]]) -> None:
        self._ports = list(ports)
        self._name_of = dict(self._ports)
        self._countries = {code[:2] for code in self._name_of}
        self._cached_reading = lru_cache(maxsize=4096)(self._reading)

    def code(self, text: str, added: Iterable[str] = ()) -> str:
        """The code that the text gives, which is on the list or among those `added`."""
        found = self._cached_reading(text, frozenset(added))
        if isinstance(found, str):
            return found
        raise BadValue(*found)

    def well_formed(self, text: str) -> str:
        """The text as a code of some country, listed or not."""
        if _CODE.fullmatch(code := _compact(text)) and text.isascii() and code[:2] in self._countries:
            return code
        raise BadValue("invalid_locode", _no_code(text))

    @cached_property
    def _names(self) -> PortNames:
        return PortNames(self._ports)

    def _reading(self, text: str, added: frozenset[str]) -> str | tuple[str, str]:
        """The code, or the cause and the message: a search for suggestions is worth remembering too."""
        code = _compact(text) if "".join(text.split()).replace("\u2013", "").isascii() else ""
        if code in added:
            return code
        if code in self._name_of:
            named = self._names.exactly(text)
            # A handful of codes spell another port's name. Written as AQ ABA, it can only be the code.
            if not named or code in named or not text[2].isalnum():
                return code
            hint = f"For the code, write {code[:2]} {code[2:]}."
            return "invalid_locode", f"{quote(text)} is also the name of a port.{self._suggest(named)} {hint}"
        if named := self._names.called(text):
            return "invalid_locode", f"{quote(text)} is the name of a port, not a UN/LOCODE.{self._suggest(named)}"
        if _CODE.fullmatch(code) and code[:2] in self._countries:
            remedy = "If it is right, add it to extra_ports under [rules], or as an alias of itself."
            return (
                "unknown_port",
                f"{quote(text)} is not on the list of ports.{self._suggest(self._near(code))} {remedy}",
            )
        return self._beside_name(text, added) or (
            "invalid_locode",
            _no_code(text) + self._suggest(self._names.likely(text)),
        )

    def _beside_name(self, text: str, added: frozenset[str]) -> str | None:
        """The code in `Singapore (SGSIN)`, unless the rest means another port."""
        for form in _NAME_AND_CODE:
            parts = form.fullmatch(text)
            if parts and ((code := _compact(parts["code"])) in self._name_of or code in added):
                words = re.findall(r"[A-Z2-9]{5,}", parts["name"])
                meant = [*self._names.likely(parts["name"]), *(word for word in words if word in self._name_of)]
                # In "PALMA, SPAIN" and "AQABA PORT", what looks like a code is a name.
                if code in meant or not (meant or self._names.called(code)):
                    return code
        return None

    def _near(self, code: str) -> list[str]:
        """Listed codes that are one slip of the hand away, the likeliest first."""
        swapped = [code[:at] + code[at + 1] + code[at] + code[at + 2 :] for at in range(4)]
        signs = string.ascii_uppercase + string.digits
        changed = [code[:at] + sign + code[at + 1 :] for at in reversed(range(5)) for sign in signs]
        near = [each for each in dict.fromkeys(swapped + changed) if each in self._name_of]
        return sorted(near, key=lambda each: (each[:2] != code[:2], each not in HUBS))

    def _suggest(self, codes: list[str]) -> str:
        likely = ", ".join(f"{code} ({self._name_of[code]})" for code in codes[:_MOST_SUGGESTIONS])
        return f" Did you mean {likely}?" if likely else ""


def _compact(text: str) -> str:
    return _COUNTRY_MARK.sub("", spelling_key(text))


def _no_code(text: str) -> str:
    return f"{quote(text)} is not a UN/LOCODE: a country and three letters or digits, as in SGSIN."


@cache
def load(path: Path) -> PortList:
    """Reads a UTF-8 CSV file with the columns country, location and name. Others are ignored."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        header = [name.strip().lower() for name in next(rows, [])]
        if missing := [name for name in ("country", "location", "name") if name not in header]:
            raise ValueError(f"its first line lacks the columns {', '.join(missing)}")
        country, location, name = map(header.index, ("country", "location", "name"))
        complete = (row for row in rows if len(row) > max(country, location, name))
        ports = [(spelling_key(row[country] + row[location]), row[name]) for row in complete]
    if not (ports := [port for port in ports if _CODE.fullmatch(port[0])]):
        raise ValueError("it lists no port")
    return PortList(ports)
