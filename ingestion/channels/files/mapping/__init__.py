"""Choosing which column is which: suggestions from a file, and the mappings that are saved for its source."""
