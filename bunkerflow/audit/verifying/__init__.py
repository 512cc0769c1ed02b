"""Checks the database against the log, and the log against its checkpoints."""
