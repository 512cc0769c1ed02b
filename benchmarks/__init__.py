"""Measures each speed target beside its peer or baseline. docs/figures.md has the method and the results."""
