"""Tells a file's format, and reads its rows or records."""
