"""A consistent copy of one machine's data in one file, and the way back from it."""
