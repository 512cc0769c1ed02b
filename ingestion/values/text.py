"""The rule that every value passes first."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue

MAX_LENGTH = 200

# str.strip() alone would also take away control characters, which must be reported instead.
_SPACE = " \t\r\n\xa0\u1680\u200b\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_BROKEN = re.compile("[\ud800-\udfff\ufffd\ufffe\uffff]")
_LINE_BREAK = re.compile(r"(?<! ) *[\t\r\n\u2028\u2029][ \t\r\n\u2028\u2029]*")
_JSON_KINDS = {bool: "true or false", dict: "an object", list: "a list"}


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value[:1] in _SPACE and not value.strip(_SPACE))


def read_text(value: Any, code: str = "invalid_text") -> str:
    """The value as trimmed text. `code` is the field's own, for a value that is neither text nor a number."""
    if type(value) is str and len(value) <= MAX_LENGTH and value.isascii() and value.isprintable():
        return value.strip()
    text = storable_text(value, code)
    if not text.isascii() and _is_garbled(text):
        raise BadValue("invalid_text", f"{quote(text)} was decoded with the wrong encoding. Send it as UTF-8.")
    return text


def read_name(value: Any, code: str = "invalid_text") -> str:
    """The same for a name, which may have been wrapped: a line break or a tab in it is a space."""
    if isinstance(value, str) and not value.isprintable():
        value = _LINE_BREAK.sub(" ", value)
    return read_text(value, code)


def storable_text(value: Any, code: str = "invalid_text") -> str:
    """Trimmed text that every store can hold. It must go on passing whatever any release has accepted."""
    if not isinstance(value, str):
        kind = next((name for shape, name in _JSON_KINDS.items() if isinstance(value, shape)), "null")
        raise BadValue(code, f"The value must be text or a number, not {kind}.")
    text = value.strip(_SPACE)
    if len(text) > MAX_LENGTH:
        raise BadValue("invalid_text", f"The value has {len(text):,} characters; the limit is {MAX_LENGTH}.")
    if control := _CONTROL.search(text):
        raise BadValue("invalid_text", f"{quote(text)} holds the control character U+{ord(control[0]):04X}.")
    if _BROKEN.search(text):
        raise BadValue("invalid_text", f"{quote(text)} holds broken Unicode. Send it as UTF-8.")
    return text


@lru_cache(maxsize=4096)
def _is_garbled(text: str) -> bool:
    """Whether it is UTF-8 that was read as something else, as Ã© is for é."""
    import ftfy

    # ftfy gives Ã…lesund, TÃ¥rs and ÃŽle the benefit of the doubt.
    return ftfy.fix_encoding(text) != text or any(pair in text for pair in ("Ã…", "Ã¥", "ÃŽ"))


def spelling_key(text: str) -> str:
    """What is left of a spelling once case and spaces do not count."""
    return "".join(text.split()).upper()


def name_key(name: str) -> str:
    """Drops case, spaces and punctuation. A currency sign other than $ changes the meaning, so it stays."""
    if len(name) > MAX_LENGTH:
        return name
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in letters if c.isalnum() or (c != "$" and unicodedata.category(c) == "Sc"))


def name_words(name: str) -> str:
    """A name's words in lower case, so that `isDeleted`, `IS_DELETED` and `Is deleted?` are all "is deleted"."""
    return _words(name[:MAX_LENGTH])


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
