"""Turns what stands around a record, such as a title or a JSON wrapper, into fields of the record.

Nothing reads those fields, so they are judged like any other unused one, and `ignore`, `fields` and replays apply.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ingestion.values.amounts import currencies, units
from ingestion.values.names import leaves
from ingestion.values.unused.contradictions import SCALED, Default, contradiction

_LONGEST_TEXT = 2_000
_MOST_REMARKS = 10

# A pair of currencies, a density, a German firm, and the padding and escapes of a number format.
_BESIDE_THE_POINT = re.compile(r"[A-Z]{3} ?/ ?USD|USD ?/ ?EUR|(?i:kg ?/ ?(?:m[3³]|l\b)|co\.? ?kg\b)|_[^\w\s]|\\")
_TOKEN = re.compile(r"[A-Z]{1,2}\$|[^\W\d_]+[3³]?|[^\w\s]")
_LEADS_TO_A_MEASURE = re.compile(
    r'[(\["$]|in|en|i|currency|ccy|units?|uom|prices?|amounts?|quantity|quantities|qty|volumes?'
    r"|[单單単]位|币种|通貨",
    re.IGNORECASE,
)
_PER = ("/", "per", "par", "por", "pro", "je", "la")
_CANCELLED = re.compile(r"\b(?:cancell?ed|cancellations|deleted|voided|storniert\w*|stornos?)\b|^\W*void\W*$", re.I)
_NOT_ALL_CANCELLED = re.compile(
    r"\b(?:not?|non|ex|excl\w*|except|without|incl\w*|and|be|if|unless|hide|hidden|omit\w*|removed|ohne|nicht|false)\b"
    r"|[:=] ?0|<>|!=",
    re.IGNORECASE,
)
_PERIOD = r"(?: [a-z]{3,9})?(?: \d{4})?"
HEADINGS = {
    "Lost": rf"lost(?: (?:deals|orders|trades|stems|business|[ei]nquiries){_PERIOD})?",
    "Draft": rf"(?:drafts|draft (?:deals|orders|trades|stems)){_PERIOD}",
    "Enquiry": rf"[ei]nquiries{_PERIOD}",
    "Quote": rf"quotation|(?:quotes|quotations){_PERIOD}",
    "Credit note": rf"credit (?:note|memo)(?:s{_PERIOD}|(?: no\.?)?(?: [\w/#-]+)?)",
}
"""By the word for one such record, the whole heading of a list of them."""


def remarks(place: str, text: str) -> dict[str, str]:
    """The words of a free text that contradict a default, as fields: `{"(title)": "EUR"}`. Empty if none does."""
    text = _BESIDE_THE_POINT.sub(lambda found: "" if found[0] == "\\" else " ", text[:_LONGEST_TEXT])
    said = dict.fromkeys(_measures(text))
    if scaled := SCALED.search(text):
        said[scaled[0]] = None
    if _CANCELLED.search(text) and not _NOT_ALL_CANCELLED.search(text):
        said["Cancelled"] = None
    heading = text.strip(" *:").lower().removeprefix("open ").removeprefix("all ")
    said |= {word: None for word, form in HEADINGS.items() if re.fullmatch(form, heading)}
    place = place.removeprefix("(").removesuffix(")") if place.startswith("(") else place
    return {f"({place})" if n == 1 else f"({place}, {n})": words for n, words in enumerate(said, 1)}


def wrapper_remarks(members: Mapping[str, Any]) -> dict[str, Any]:
    """The members of a JSON wrapper that contradict a default, as fields. Leave the list of records out."""
    found: dict[str, Any] = {}
    for path, value in leaves(dict(members)):
        names = [step for step in path if isinstance(step, str)]
        place = f"wrapper {'.'.join(names)}"
        against = contradiction(names[-1], value)
        if against - {Default.LIVE, Default.PURCHASE}:
            found.setdefault(f"({place})", value)
        elif len(names) < len(path):
            continue  # An item of another list speaks of itself.
        elif Default.LIVE in against and not str(value).isdigit():  # A wrapper's numbers are counts.
            found.setdefault(f"({place})", "Cancelled")
        elif isinstance(value, str) and " " in value and "://" not in value and not value.startswith(("/", "?")):
            found |= remarks(place, value)
        if len(found) >= _MOST_REMARKS:
            break
    return found


def _measures(text: str) -> Iterator[str]:
    """A word that has other meanings too, such as Euro, ALL or KG, counts only where a measure is expected."""
    tokens = [token for token in _TOKEN.findall(text) if token not in ":\uff1a=#-*"]
    for before, word, after, then in zip(
        ["(", *tokens], tokens, [*tokens[1:], ""], [*tokens[2:], "", ""], strict=False
    ):
        is_last = not after.isalpha() or after.lower() in ("per", "and", "unless", "excl", "incl")
        is_expected = bool(_LEADS_TO_A_MEASURE.fullmatch(before)) and is_last
        is_per = after.lower() in _PER and units.unit_of(then) is not None
        if before.lower() in _PER and units.evident_unit_of(word):
            said = f"per {word}"
        elif before.lower() == "in" and currencies.currency_of(f"{word} {after}") and after.isalpha():
            said = f"{word} {after}"
        elif is_expected or is_per or word.upper() in (*currencies.MAJOR_CODES, "EUROS") or not word.isalpha():
            said = word
        else:
            said = word if word.islower() and units.evident_unit_of(word) else ""
        if contradiction("", said) - {Default.LIVE}:
            yield said
        elif (is_per or is_expected) and before != "(" and word in currencies.CODES - {"ALL", "TOP", currencies.USD}:
            yield f"{word}/MT"
