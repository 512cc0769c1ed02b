"""The options that every correcting command has."""

from argparse import ArgumentParser, ArgumentTypeError

from ingestion.repair.corrections.correcting import MAX_REASON_LENGTH


def add_reason(parser: ArgumentParser) -> None:
    parser.add_argument("--reason", required=True, type=_reason, help="why, for the history and the audit log")
    parser.add_argument("--dry-run", action="store_true", help="show what would happen, and store nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _reason(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_REASON_LENGTH:
        raise ArgumentTypeError(f"must be 1 to {MAX_REASON_LENGTH:,} characters")
    return text.strip().encode(errors="backslashreplace").decode()
