"""Which ports a name may mean."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

# The list has local names. These are the English or everyday ones of some bunkering ports; several look like codes.
HUBS = {
    "AEFJR": "Fujairah",
    "BEANR": "Antwerp",
    "DKCPH": "Copenhagen",
    "ESLPA": "Las Palmas",
    "INVTZ": "Vizag",
    "ITGOA": "Genoa",
    "KRPUS": "Pusan",
    "MTMLA": "Malta",
    "NLRTM": "Rotterdam",
    "PTLIS": "Lisbon",
    "SAJED": "Jedda",
    "SEGOT": "Gothenburg",
    "SGSIN": "Singapore",
    "USHOU": "Houston",
}
_OF_ANY_PORT = {"PORT", "OF", "ANCHORAGE", "ANCH", "OPL", "ROADS", "OFFSHORE", "TERMINAL", "HARBOUR", "HARBOR", "BERTH"}
_MOST_WORDS = 6
_PART_START = re.compile(r"[(/]")
_NO_LETTER_OR_DIGIT = re.compile(r"[^A-Z0-9]")


class PortNames:
    def __init__(self, ports: Sequence[tuple[str, str]]) -> None:
        codes = {code for code, _ in ports}
        whole = [*((code, name) for code, name in HUBS.items() if code in codes), *ports]
        # "Raumo (Rauma)" and "Honjo, Akita" are also known by their parts, which are suggested last.
        self._exact = _by_key([*whole, *((code, part) for code, name in whole for part in _parts(name))])
        self._ports = ports

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        return _by_key((code, name[: gap.start()]) for code, name in self._ports for gap in re.finditer(" ", name))

    @cached_property
    def _by_initials(self) -> dict[str, list[str]]:
        by_initials: dict[str, list[str]] = {}
        for key in self._exact:
            by_initials.setdefault(key[:2], []).append(key)
        return by_initials

    def exactly(self, text: str) -> list[str]:
        return self._exact.get(_key(text), [])

    def called(self, text: str) -> list[str]:
        """Also those whose name starts so: people write Palma for Palma de Mallorca."""
        return list(dict.fromkeys([*self.exactly(text), *self._by_start.get(_key(text), [])]))

    def likely(self, text: str) -> list[str]:
        """By the whole text, else by the longest name in it, else by a name that is spelled nearly so."""
        words = [word for word in map(_key, re.split(r"\W+", text)) if word and word not in _OF_ANY_PORT][:_MOST_WORDS]
        runs = ["".join(words[at : at + n]) for n in range(len(words), 0, -1) for at in range(len(words) - n + 1)]
        if found := next(filter(None, map(self.called, [text, *(run for run in runs if len(run) > 3)])), None):
            return found
        key = "".join(words)
        near = get_close_matches(key, self._by_initials.get(key[:2], []), cutoff=0.8)
        return list(dict.fromkeys(code for name in near for code in self._exact[name]))


def _by_key(ports: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    by_key: dict[str, list[str]] = {}
    for code, name in ports:
        if (key := _key(name)) and code not in by_key.setdefault(key, []):
            by_key[key].append(code)
    return by_key


def _parts(name: str) -> list[str]:
    parts = _PART_START.split(name.partition(",")[0])
    return [] if parts == [name] else parts


def _key(name: str) -> str:
    return _NO_LETTER_OR_DIGIT.sub("", unicodedata.normalize("NFKD", name).upper())
