"""Proves, event by event, that the query store and the lake hold what was accepted, and mends them if not."""
