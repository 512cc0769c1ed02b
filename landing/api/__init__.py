"""Reads the query store over HTTP."""
