"""Watches the sources: their totals, their status, and changes in their fields."""
