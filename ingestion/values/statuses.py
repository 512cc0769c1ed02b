"""Whether a record's status cancels its trade."""

from functools import lru_cache
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.text import name_key, read_name

_CANCELLED = {"cancelled", "canceled", "void", "deleted"}
_LIVE = {
    *["accepted", "active", "agreed", "amended", "approved", "booked", "closed", "complete", "completed"],
    *["confirmed", "created", "delivered", "done", "executed", "final", "firm", "fixed", "invoiced", "live"],
    *["modified", "new", "nominated", "ok", "open", "paid", "pending", "posted", "released", "settled"],
    *["stemmed", "updated", "valid", "billed", "bunkered", "concluded", "corrected", "finalised", "finalized"],
    *["fulfilled", "inprogress", "ordered", "partiallydelivered", "received", "revised", "scheduled", "supplied"],
    *["traded", "verified", "won"],
}
_EXPORTED_BLANKS = {"NULL", "null", "\\N"}


def read_status(value: Any, own_cancelled: tuple[str, ...], own_live: tuple[str, ...]) -> bool:
    """Whether it cancels. A flag is read as the word true or false."""
    status = str(value).lower() if isinstance(value, bool) else read_name(value)
    verdict = cancels(status, own_cancelled, own_live)
    if verdict is None and status not in _EXPORTED_BLANKS:
        message = (
            f"{quote(status)} does not say whether the trade stands. "
            "List it in the source's live_statuses or cancelled_statuses."
        )
        raise BadValue("unknown_status", message)
    return bool(verdict)


@lru_cache(maxsize=1024)
def cancels(status: str, own_cancelled: tuple[str, ...], own_live: tuple[str, ...]) -> bool | None:
    """None for a word that is not known. A source's own words come before the usual ones."""
    if status.casefold() in map(str.casefold, own_cancelled):
        return True
    if status.casefold() in map(str.casefold, own_live) or name_key(status) in _LIVE:
        return False
    return True if name_key(status) in _CANCELLED else None
