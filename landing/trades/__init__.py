"""Finds one trade, and tells its history from raw input to the lake."""
