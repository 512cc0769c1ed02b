"""Importing a file in the browser, and the mappings that are saved on the way."""
