"""Mends rejected records: edits, aliases, replays and discards. The API and the console both call it."""
