"""Puts accepted trades right by adding revisions: one trade, a whole import, or what an alias let through."""
