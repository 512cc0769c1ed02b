"""What one of Excel's number formats adds to a number."""

import re

from ingestion.channels.files.tables.sheet import PLAIN, Look

BUILT_IN = {9: "0%", 10: "0.00%"}
"""The formats that a workbook need not spell out, as far as they change what a number means."""

_PART = re.compile(r'"(?P<text>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<sign>[^-\]]*)-?(?P<locale>[^\]]*)\]|\[[^\]]*\]|[_*].|.')
_OTHER_DOLLARS = {"1004": "SGD", "4809": "SGD", "C09": "AUD", "1009": "CAD", "C0C": "CAD", "1409": "NZD", "80A": "MXN"}
_OTHER_DOLLARS |= {"C04": "HKD", "3C09": "HKD", "EN-SG": "SGD", "EN-AU": "AUD", "EN-CA": "CAD", "EN-NZ": "NZD"}
_DIGITS_AND_MARKS = "0#?.,%@"
_ZERO_PADDED = re.compile(r"0{2,}")
_SCALED = re.compile(r"%|[0#?],+(?![0#?,])")
_NO_LABEL = re.compile(r"general|e[-+]|^[-dmyhs/:() ]*(?:am/pm)?$", re.IGNORECASE)


def look(number_format: str, is_struck: bool) -> Look:
    """Goes by the format's first section, which is for numbers above zero."""
    pattern = label = ""
    for part in _PART.finditer(number_format):
        if part[0] == ";":
            break
        if part["sign"]:
            label += currency(part["sign"], part["locale"])
        elif part[0] in _DIGITS_AND_MARKS:
            pattern += part[0]
            label += " "
        else:
            label += part[0] if len(part[0]) == 1 else part["text"] or part["escaped"] or ""
    label = " ".join(_NO_LABEL.sub("", label).split())
    digits = len(pattern) if _ZERO_PADDED.fullmatch(pattern) else 0
    return styled(label, digits, bool(_SCALED.search(pattern)), is_struck)


def currency(sign: str, locale: str) -> str:
    """The locale tells whose dollar a plain $ is."""
    return _OTHER_DOLLARS.get(locale.upper(), sign) if sign == "$" else sign


def styled(label: str, digits: int, is_scaled: bool, is_struck: bool) -> Look:
    """`PLAIN` itself if nothing is added."""
    return Look(label, digits, is_scaled, is_struck) if label or digits or is_scaled or is_struck else PLAIN
