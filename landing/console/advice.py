"""A sentence on what will mend each cause. docs/runbook.md says more."""

from ingestion.pipeline.letters import KIND

_APPLY = "Compare it with the current revision, then apply or discard it."
_RESEND = "Correct the JSON and replay it, or discard it and have the source send it again."

BY_CODE = {
    "invalid_locode": "Add an alias from this spelling to the port's UN/LOCODE.",
    "unknown_product": "Add an alias from this spelling to the grade.",
    "invalid_imo": "Look up the vessel's IMO number and set it.",
    "required": "Set the missing value. If the source has renamed the field, map the new name and replay.",
    "invalid_text": "Set the value again, without the control characters, broken Unicode or excess length.",
    "invalid_number": "Set the number, or choose the decimal mark that the source uses.",
    "ambiguous_number": "Choose the decimal mark that the source uses, and declare it in the configuration.",
    "invalid_timestamp": "Set the time, or choose the order of day and month that the source uses.",
    "ambiguous_date": "Choose the order of day and month that the source uses, and declare it in the configuration.",
    "future_timestamp": "Replay once that time has passed, or set the true time. Check the source's time zone.",
    "out_of_range": "Check the value and its unit, and set it. If it is true, widen the range and replay.",
    "unsupported_unit": "Set the unit to tonnes or kg, or give the density of a quantity in m³.",
    "unsupported_currency": "Set fxRateToUsd to the rate of the trade's day.",
    "version_conflict": f"The source changed the trade without raising its version. {_APPLY}",
    "possible_replay": f"This is a late retry or a true change back. {_APPLY}",
    "change_held": f"This source's changes wait for a person. {_APPLY}",
    "repeated_id": "This is probably a second line of the deal. Give each a record id of its own.",
    "invalid_json": _RESEND,
    "invalid_record": _RESEND,
    "repeated_name": _RESEND,
    "nesting_too_deep": _RESEND,
    "record_too_large": "Cut the record down to the trade's fields and replay it, or discard it.",
}


def on(kind: str, code: str) -> str:
    if kind != KIND:
        return "Remove the cause that the letter names, then replay it as it is."
    return BY_CODE.get(code, "Edit the record and replay it, or discard it with a reason.")
