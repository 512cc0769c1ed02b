"""Reads and checks one value at a time, with a module for each kind. Nothing here touches the database."""
