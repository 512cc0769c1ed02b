"""Reads one reply: its records, and what it says of itself."""
