"""Reads the plain spellings of amounts, times and ids as whole columns, since nearly all their values are distinct.

Each pattern admits only spellings with one reading. Every other cell comes out null, and goes to the rule for one
value, which alone words a rejection. A property test holds these to those rules.
"""

from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from ingestion.values.text import MAX_LENGTH

# Printable ASCII without space at its ends. No word for a missing value has a digit.
_REFERENCE = r"^([!-~][ -~]*)?\d([ -~]*[!-~])?$"
_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_TIME = rf"^2\d{{3}}-({_DAY})T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{{1,6}})?(Z|[-+](0\d|1[0-4]):[0-5]\d)$"


def references(texts: pa.Array) -> pa.Array:
    texts = _matching(texts, _REFERENCE)
    return pc.if_else(pc.less_equal(pc.binary_length(texts), MAX_LENGTH), texts, None)


def amounts(texts: pa.Array, kind: pa.DataType, declared_mark: str | None, least: Decimal, most: Decimal) -> pa.Array:
    """Admits no amount that needs rounding, nor one such as 12.500, whose mark could be for thousands."""
    mark, fraction = f"[{declared_mark or '.,'}]", rf"\d{{1,{kind.scale}}}"
    small = fraction if declared_mark else rf"(\d\d?|\d{{{kind.scale}}})" if kind.scale > 3 else r"\d\d?"
    texts = _matching(texts, rf"^([1-9]\d{{2,6}}({mark}{fraction})?|[1-9]\d?({mark}{small})?)$")
    return _within(pc.replace_substring(texts, ",", ".").cast(kind), least, most)


def times(texts: pa.Array, span: tuple[datetime, datetime]) -> pa.Array:
    return _within(_matching(texts, _TIME).cast(tables.TIME), *span)


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _within(values: pa.Array, least: Decimal | datetime, most: Decimal | datetime) -> pa.Array:
    return pc.if_else(pc.and_(pc.greater_equal(values, least), pc.less_equal(values, most)), values, None)
