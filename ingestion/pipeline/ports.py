"""UN/LOCODEs, and telling them from the names of ports."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from bunkerflow.contract.problems import Problem, quote
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.text import spelling_key

SHIPPED_LIST = Path(__file__).parent / "data" / "unlocode-2023-1-seaports.csv"

_CODE = re.compile(r"[A-Z]{2}[A-Z2-9]{3}")
_MOST_SUGGESTIONS = 5
# The list has local names. These are the English or everyday ones of some bunkering ports; several look like codes.
_ENGLISH_NAMES = {
    "AEFJR": "Fujairah",
    "BEANR": "Antwerp",
    "DKCPH": "Copenhagen",
    "INVTZ": "Vizag",
    "ITGOA": "Genoa",
    "MTMLA": "Malta",
    "PTLIS": "Lisbon",
    "SAJED": "Jedda",
    "SEGOT": "Gothenburg",
}


class PortList:
    def __init__(self, ports: Iterable[tuple[str, str]]) -> None:
        self._ports = list(ports)
        self._codes = {code for code, _ in self._ports}
        self._countries = {code[:2] for code in self._codes}

    def code(self, text: str, warnings: list[Problem]) -> str:
        if text in self._codes and text not in self._codes_by_name:
            return text
        compact = "".join(text.split())
        code = compact.upper()
        named = self._codes_by_name.get(_name_key(text))
        if not named and code not in self._codes:
            named = self._codes_by_first_word.get(_name_key(text))
        if named and code not in named:
            likely = ", ".join(named[:_MOST_SUGGESTIONS])
            # A handful of listed codes spell another port's name, as AQ ABA does. In capitals it is the code.
            if compact not in self._codes:
                message = f"{quote(text)} is the name of a port, not a UN/LOCODE. Did you mean {likely}?"
                raise BadValue("invalid_locode", message)
            warnings.append(Problem("port", "ambiguous_port", f"{code} is a code, and also the name of {likely}."))
        if not (compact.isascii() and _CODE.fullmatch(code) and code[:2] in self._countries):
            message = f"{quote(text)} is not a UN/LOCODE: a country and three letters or digits, as in SGSIN."
            raise BadValue("invalid_locode", message)
        if code not in self._codes:
            warnings.append(Problem("port", "unknown_port", f"{code} is not on the list of seaports."))
        return code

    @cached_property
    def _codes_by_name(self) -> dict[str, list[str]]:
        english = [(code, name) for code, name in _ENGLISH_NAMES.items() if code in self._codes]
        whole = self._ports + english
        # "Raumo (Rauma)" and "Honjo, Akita" are also known by their parts, which are suggested last.
        parts = [(code, part) for code, name in whole for part in _parts(name)]
        return _by_name(whole + parts)

    @cached_property
    def _codes_by_first_word(self) -> dict[str, list[str]]:
        """People write Palma for Palma de Mallorca, and that would pass as a code in Panama."""
        return _by_name((code, name.partition(" ")[0]) for code, name in self._ports if " " in name)


def _by_name(ports: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for code, name in ports:
        if (key := _name_key(name)) and code not in by_name.setdefault(key, []):
            by_name[key].append(code)
    return by_name


def _parts(name: str) -> list[str]:
    parts = re.split(r"[(/]", name.partition(",")[0])
    return [] if parts == [name] else parts


def _name_key(name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", unicodedata.normalize("NFKD", name).upper())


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
