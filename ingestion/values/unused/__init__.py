"""Looks in the fields that are not read for anything that contradicts those that are."""
