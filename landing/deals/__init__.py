"""Deals: the fuel itself, with every order, delivery note and invoice that tells of it."""
