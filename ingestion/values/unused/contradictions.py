"""Whether one field, which nothing reads, says that a trade is not in dollars, not in tonnes or not live."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import Any

from ingestion.values.amounts import currencies, labels, units
from ingestion.values.placeholders import is_placeholder
from ingestion.values.text import MAX_LENGTH, name_key, name_words


class Default(StrEnum):
    """What is assumed of a trade while nothing says otherwise."""

    DOLLARS = "the price is in US dollars"
    PER_TONNE = "the price is per tonne"
    TONNES = "the quantity is in tonnes"
    UNSCALED = "the amounts are written in full"
    LIVE = "the trade stands"
    PURCHASE = "the trade adds to the totals"


_LONGEST = 40
_NONE: frozenset[Default] = frozenset()

SCALED = re.compile(
    r"\b(?:in|i|en) (?:thousands|millions|tausend|tusind\w*|milliers)\b"
    # After a number, these are only a part of that number.
    r"|(?<![\d.,])(?<!\d )(?:\b(?:thousand|million)s? (?:of )?(?:usd|dollars|mt|(?:metric )?tonn?e?s)\b|\b[kt]usd\b"
    r"|(?<!#)['\u2019($]000s?\b(?![.,]\d))",
    re.IGNORECASE,
)
"""Says that amounts are in thousands or millions."""

_CANCELS = re.compile(
    r"cancell?(?:ed|ation)?|can[cx]|cxl|cxld|cxd|void(?:ed)?|deleted?|removed|revers(?:ed|al)|revoked|withdrawn|annulled"
    r"|credit(?:note|memo)|gutschrift|storn(?:o|iert|ato)|gelöscht|annul+(?:ée?|ee?|iert|ato|eret|ert|erad)"
    r"|(?:anul|cancel)ad[oa]|geannuleerd|makulerad|anulowan[eoay]|iptal|отмен[её]н\w?|已?取消"
)
_CANCELLED_THING = re.compile(r"(?:deal|trade|order|stem)?(cancell?ed|deleted|voided)(?:by[a-z]+)?")
# As in `90 - Cancelled`, `Cancelled (duplicate)` and `Cancelled 04/08/2026`.
_CANCELLED_WITH_MORE = re.compile(
    r"(?:\w{1,3} ?[-:] ?|\d+ )?(?:cancell?ed|deleted|voided|storniert) ?(?:[-\u2013(:,].*|\d+[-./]\d.*)?", re.IGNORECASE
)
_NEGATIONS = {"no", "not", "non", "un", "nicht"}
_NO_TRADE = re.compile(r"draft|lost|[ei]nquiry|quot(?:e|ed|ation)|rejected|declined|expired|inactive|aborted")
_YES = {"true", "yes", "tyes", "y", "x", "1", "t", "on", "ja", "j", "oui", "si", "sí", "wahr", "vrai", "sand"}
_NO = {"false", "no", "n", "0", "00", "f", "nein", "nej", "non", "falsch", "faux"}
_TICKS = {"✓", "✔", "☑", "✅"}
_DATE = re.compile(r"\d+[-./ ]\w+[-./ ,]+\d\d.*|[A-Za-z]{3,9} \d\d?,? \d{4}.*|\d{8,14}(?:\.\d+)?|/Date\(\d.*")
# What systems write in place of no date.
_NO_DATE = re.compile(r"[0\W]+$|(?:\d\d?\W\w+\W)?(?:0001|1753|1899|1900|1970|9999)|/Date\(0")
_BARE_NUMBER = re.compile(r"[-\d.,:/ ]+", re.ASCII)
_IN_TWO_WAYS = re.compile(r"(.+?) ?(?:\(| - )([^()]+)\)?")
_QUALIFIER = re.compile(r"(?<=\w)(?: \(?(?:net|gross)\)?| ?\(?(?:@|\bat) ?15.*)$", re.IGNORECASE)
_NEGATIVE = re.compile(
    r"[^\d()]{0,5}[-\u2212][^\d()]{0,5}\d[\d.,'\s]*\D{0,5}|\D{0,5}\d[\d.,'\s]*(?:[-\u2212]|CR)"
    r"|\D{0,5}\(\D{0,5}\d[\d.,'\s]*\D{0,5}\)\D{0,5}"
)

# These match the words of a field's name, in lower case and with one space between them.
_OF_MONEY = re.compile(r"\bcur|ccy|crcy|waer|währ|valut|devise|moneda|moeda|walut")
_OF_A_UNIT = re.compile(r"unit|\buo? ?m\b|measure|einheit|\bme(?:ins|h)?\b|enhe[dt]|unidad|\bper\b|bprme")
_OF_THE_PRICE = re.compile(r"pric|preis|prix|\bper\b|bprme|kmein|\brate\b|\bcost\b")
_PRICE_DIVISOR = re.compile(r"peinh|kpein|per|price unit|pricing unit|(?:net |purchase )?price quantity")
_OF_SOMEONE = re.compile(
    r"\b(?:trader|broker|user|operator|by|initials|buyer|owner|contact|customer|country|flag|barge|vessel|ship"
    r"|supplier|vendor|agent|office|terminal|port|business unit)(?: name| code| id)?$"
)
_OF_THE_STATE = re.compile(
    r"(?:(?:deal|trade|order|document|doc|booking|stem|record|line) )?(?:status|state|stage) ?(?:name|text|code)?"
)
_OF_SURROUNDINGS = re.compile(r"(?:title|note|sheet name|list)(?: \d+)?")
_OF_CANCELLING = re.compile(
    r"cancel|\bvoid|delet|\bdel (?:ind|flag)|\bremoved|revers(?:ed|al)|storn|annul|anulad|lösch|inactive|\bcxl"
    r"|loekz|loevm|lvorm|fksto|stokz|\bis (?:credit|return)|credit (?:note|memo)$"
    r"|^(?:is )?(?:draft|rejected|lost)$"
)
_OF_A_CREDIT = re.compile(r"credit|gutschrift|reversal|\bis return")
_OF_TERMS = re.compile(
    r"\b(?:not|non|can|may|allow\w*|fees?|charges?|cost|policy|terms?|deadline|until|before|latest|days|hours|notice"
    r"|count|qty|quantity|amount|window|period)\b|able\b|cancell?ing"
)
_OF_STANDING = re.compile(r"(?:(?:is|deal|trade|record|meta|metadata|flags) )*(?:active|valid|live|aktiv)(?: flag)?")
_OF_A_TOTAL = re.compile(
    r"total|amount|\bamt\b|\bsum(?:me)?\b|netwr|brtwr|wrbtr|dmbtr|betrag|nettowert|gesamt"
    r"|montant|importe|bedrag|beløb"
    r"|^(?:(?:net|gross|line|invoice|order|deal|trade|extended|usd) ?)*"
    r"(?:value|cost|net|gross|extended price)(?: usd)?$"
)
_OF_A_DIFFERENCE = re.compile(
    r"discount|rebate|rabatt|margin|profit|loss|\bp ?n?l\b|diff|varian|adjust|premium|balance|change|delta|commission"
    r"|\bfees?\b|round|paid|hedge|mtm|claim|outstanding|remaining|^(?:total )?(?:tax|vat)"
)


def contradiction(name: str, value: Any) -> frozenset[Default]:
    """The defaults that this value speaks against. Where a word has other meanings too, the name decides."""
    if isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or len(value := value.strip()) > _LONGEST or not value:
        return _NONE
    if _BARE_NUMBER.fullmatch(value) and not _gives_numbers_meaning(name[:MAX_LENGTH]):
        return _NONE
    return _contradiction(name_words(name), str(value))


def says_credit(name: str, value: Any) -> bool:
    """Whether a field says no more than that a line is a credit, or reverses another."""
    return bool(_OF_A_CREDIT.search(f"{name_words(name)} {name_words(value) if isinstance(value, str) else ''}"))


@lru_cache(maxsize=1024)
def _gives_numbers_meaning(name: str) -> bool:
    forms = _OF_CANCELLING, _OF_STANDING, _OF_A_TOTAL, _PRICE_DIVISOR, _OF_MONEY
    return any(form.search(name_words(name)) for form in forms)


@lru_cache(maxsize=8192)
def _contradiction(name: str, text: str) -> frozenset[Default]:
    if _cancels(name, text):
        return frozenset({Default.LIVE})
    names_a_measure = _OF_A_UNIT.search(name) or _OF_MONEY.search(name)
    if SCALED.search(text) if names_a_measure else SCALED.fullmatch(text):
        return frozenset({Default.UNSCALED})
    is_total = _OF_A_TOTAL.search(name) and not _OF_A_DIFFERENCE.search(name)
    if is_total and _NEGATIVE.fullmatch(text) and re.search("[1-9]", text):
        return frozenset({Default.PURCHASE})
    # A total whose name gives its currency is one that has been converted.
    if is_total and labels.split(text)[1].currency not in (None, currencies.USD, labels.of_name(name).currency):
        return frozenset({Default.DOLLARS})
    if _PRICE_DIVISOR.fullmatch(name) and re.fullmatch(r"10+(?:[.,]0+)?", text):
        return frozenset({Default.PER_TONNE})
    return frozenset(_other_measures(name, text))


def _cancels(name: str, text: str) -> bool:
    word = name_key(text)
    if _OF_TERMS.search(name):
        return False
    if _CANCELS.fullmatch(word) or _CANCELLED_THING.fullmatch(word):
        return True
    words = name_words(text).split()
    is_affirmed = _NEGATIONS.isdisjoint(words[:1] + words[-1:])  # as "Cancelled - no barge" is
    if is_affirmed and _CANCELLED_WITH_MORE.fullmatch(text):
        return True
    if _OF_CANCELLING.search(name):
        if name.endswith((" by", " reason")):
            return word not in _NO and not is_placeholder(text)
        # SAP marks a deleted item with L, and Access writes true as -1.
        is_set = word in _YES or words[:1] == ["yes"] or word == "l" or text in _TICKS or text == "1.0"
        return is_set or bool(_DATE.fullmatch(text) and not _NO_DATE.match(text))
    if _OF_STANDING.fullmatch(name):
        return word in _NO
    if _OF_THE_STATE.fullmatch(name):
        stage = "".join(each for each in words if len(each) > 2 and each != "closed" and not each.isdigit())
        return is_affirmed and bool(any(map(_CANCELS.fullmatch, words)) or _NO_TRADE.fullmatch(stage))
    return bool(_OF_SURROUNDINGS.fullmatch(name) and _NO_TRADE.fullmatch(word)) or (name, word) == ("op", "d")


def _other_measures(name: str, text: str) -> list[Default]:
    text = _QUALIFIER.sub("", text)
    if both := _IN_TWO_WAYS.fullmatch(text):  # Euro (EUR)
        one, other = (_other_measures(name, part) for part in both.groups())
        return one if one == other else []
    text = text.removeprefix("in ")
    if _OF_THE_PRICE.search(name) or "/" in text or "per " in text:
        text = re.sub(r"(^|/|per )10* ?(?=[^\W\d])", r"\1", text)  # per 100 kg
    label = labels.read(text) or labels.NO_LABEL
    if label.unit and (label.currency or text.lower().startswith(("per ", "/"))):
        against = {
            Default.DOLLARS: label.currency not in (None, currencies.USD),
            Default.PER_TONNE: _is_other(label.unit),
        }
        return [default for default, is_against in against.items() if is_against]
    if text == "CAD" and "terms" in name:  # cash against documents
        return []
    if _OF_SOMEONE.search(name) and text.upper() not in currencies.MAJOR_CODES:
        return []
    if _is_other(units.unit_of(text) if _OF_A_UNIT.search(name) else units.evident_unit_of(text)):
        return [Default.PER_TONNE if _OF_THE_PRICE.search(name) else Default.TONNES]
    if _OF_MONEY.search(name):
        codes = currencies.CODES | currencies.MAJOR_NUMBERS
    elif len(text) == 2 and text.isalpha() and text.isupper():  # KR is Korea, and RM somebody's initials.
        return []
    else:
        codes = currencies.LIKELY_CODES if text.isupper() else currencies.MAJOR_CODES
    return [] if currencies.currency_of(text, codes) in (None, currencies.USD) else [Default.DOLLARS]


def _is_other(unit: str | None) -> bool:
    return unit not in (None, units.TONNES, units.TONS)
