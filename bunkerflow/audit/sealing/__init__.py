"""Adds leaves to the log and signs it. Only this needs the private key."""
