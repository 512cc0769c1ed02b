"""Reads quantities and prices, with their units and currencies."""
