"""The commands that land, check and report on trades."""
