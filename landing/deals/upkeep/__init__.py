"""Keeps the stored deals equal to a fresh match of the current trades."""
