"""Whether a record's status cancels its trade."""

from functools import lru_cache

from ingestion.pipeline.names import name_key

_CANCELLED = {"cancelled", "canceled", "void", "deleted"}
_LIVE = {
    *["accepted", "active", "agreed", "amended", "approved", "booked", "closed", "complete", "completed"],
    *["confirmed", "created", "delivered", "done", "executed", "final", "firm", "fixed", "invoiced", "live"],
    *["modified", "new", "nominated", "ok", "open", "paid", "pending", "posted", "released", "settled"],
    *["stemmed", "updated", "valid"],
}


@lru_cache(maxsize=1024)
def cancels(status: str, own_cancelled: tuple[str, ...], own_live: tuple[str, ...]) -> bool | None:
    """None for a word that is not known. A source's own words come before the usual ones."""
    if status.casefold() in map(str.casefold, own_cancelled):
        return True
    if status.casefold() in map(str.casefold, own_live) or name_key(status) in _LIVE:
        return False
    return True if name_key(status) in _CANCELLED else None
