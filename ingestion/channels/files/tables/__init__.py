"""Finds the header and the trades in a table that was laid out for people."""
