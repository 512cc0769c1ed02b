"""What will mend each cause, in a sentence. docs/runbook.md says more."""

from enum import StrEnum
from typing import NamedTuple

from ingestion.pipeline.rejections import KIND


class Fix(StrEnum):
    ALIAS = "alias"
    SET = "set"
    DECIMAL = "decimal"
    DATE_ORDER = "date_order"
    REPLAY = "replay"
    REVIEW = "review"
    """Each letter needs a look of its own."""


_CALLS_TO_ACTION = {
    Fix.ALIAS: "Add an alias",
    Fix.SET: "Set the field",
    Fix.DECIMAL: "Choose the mark",
    Fix.DATE_ORDER: "Choose the order",
    Fix.REPLAY: "Replay",
    Fix.REVIEW: "Review",
}


class Advice(NamedTuple):
    fix: Fix
    sentence: str

    @property
    def call_to_action(self) -> str:
        return _CALLS_TO_ACTION[self.fix]


_APPLY = "Compare it with the current revision, then apply or discard it."
_DECLARE = "that the source uses, and declare it in the configuration."
_REWRITE = Advice(Fix.REVIEW, "Correct the JSON and replay it, or discard it and have the source send it again.")
_FOREIGN = Advice(Fix.REVIEW, "Something else wrote this to the topic. Have it sent correctly, and discard this.")

FOR_RECORDS = {
    "invalid_locode": Advice(Fix.ALIAS, "Add an alias from this spelling to the port's UN/LOCODE."),
    "unknown_port": Advice(Fix.ALIAS, "Add an alias to the right code, or to this same code if it is a real port's."),
    "unknown_side": Advice(Fix.SET, "Set the side to buy or sell."),
    "unknown_status": Advice(Fix.SET, "Set the status, or list the word for the source. Discard what is no trade."),
    "unused_field": Advice(Fix.REVIEW, "Set the unit, currency or status that it gives, or have the source ignore it."),
    "unknown_product": Advice(Fix.ALIAS, "Add an alias from this spelling to the grade."),
    "invalid_imo": Advice(Fix.SET, "Look up the vessel's IMO number and set it."),
    "required": Advice(Fix.SET, "Set the missing value. If the source has renamed the field, map it and replay."),
    "invalid_text": Advice(Fix.SET, "Set the value again, without control characters, broken Unicode or excess."),
    "invalid_number": Advice(Fix.SET, "Set the number, or choose the decimal mark that the source uses."),
    "ambiguous_number": Advice(Fix.DECIMAL, f"Choose the decimal mark {_DECLARE}"),
    "invalid_timestamp": Advice(Fix.SET, "Set the time, or choose the order of day and month that the source uses."),
    "ambiguous_date": Advice(Fix.DATE_ORDER, f"Choose the order of day and month {_DECLARE}"),
    "future_timestamp": Advice(Fix.REPLAY, "Check the source's time zone. Set the true time, or wait and replay."),
    "out_of_range": Advice(Fix.SET, "Check the value and its unit, and set it. If it is true, widen the range."),
    "unsupported_unit": Advice(Fix.SET, "Set the unit to tonnes or kg, or give the density of a quantity in m³."),
    "unsupported_currency": Advice(Fix.SET, "Set fxRateToUsd to the rate of the trade's day."),
    "version_conflict": Advice(Fix.REVIEW, f"The source changed the trade without raising its version. {_APPLY}"),
    "possible_replay": Advice(Fix.REVIEW, f"This is a late retry or a true change back. {_APPLY}"),
    "different_trade": Advice(Fix.REVIEW, "If the id was used again, give it a new one. If not, apply or discard it."),
    "change_held": Advice(Fix.REVIEW, f"This change waits for a person. {_APPLY}"),
    "repeated_id": Advice(Fix.REVIEW, "This is probably a second line of the deal. Give it a record id of its own."),
    "invalid_cell": Advice(Fix.SET, "The spreadsheet holds no usable value here. Set it, or mend the file."),
    "invalid_row": Advice(Fix.REVIEW, "The row's cells cannot be told apart. Mend the file and import it again."),
    "hidden_sheet": Advice(Fix.REVIEW, "Its sheet is hidden. Import that sheet by name, or discard the record."),
    "invalid_json": _REWRITE,
    "invalid_record": _REWRITE,
    "repeated_name": _REWRITE,
    "nesting_too_deep": _REWRITE,
    "record_too_large": Advice(Fix.REVIEW, "Cut the record down to the trade's fields and replay it, or discard it."),
}

FOR_MESSAGES = {
    "message_too_large": Advice(Fix.REPLAY, "Raise the broker's limit on the size of a message, then replay it."),
    "dead_lettered_on_bus": Advice(Fix.REPLAY, "The event is sound. Read why it was set aside, then replay it."),
    "unknown_schema_version": Advice(Fix.REPLAY, "Upgrade to the release that wrote it, then replay it."),
    "carrier_failed": Advice(Fix.REPLAY, "Replay it once the carrier is back. A replay never books twice."),
    "carrier_refused": Advice(Fix.REVIEW, "Dispatch the order to another address, or fail its workflow."),
    "outbox_entry_damaged": Advice(Fix.REVIEW, "Run `bunkerflow reconcile --repair` for its events, then discard it."),
    "letter_deleted": Advice(Fix.REVIEW, "Have the record sent again, then discard this letter."),
    "message_unencodable": Advice(Fix.REVIEW, "The stored message is damaged. Discard it, and reconcile."),
    **dict.fromkeys(["invalid_event", "invalid_event_id", "event_conflict"], _FOREIGN),
    **dict.fromkeys(["invalid_json", "repeated_name", "nesting_too_deep"], _FOREIGN),
}


def on(kind: str, code: str) -> Advice:
    if kind == KIND:
        return FOR_RECORDS.get(code, Advice(Fix.REVIEW, "Edit the record and replay it, or discard it with a reason."))
    return FOR_MESSAGES.get(code, Advice(Fix.REPLAY, "Remove the cause that the letter names, then replay it."))
