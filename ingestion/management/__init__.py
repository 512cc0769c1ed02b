"""The commands that bring trades in."""
