"""Talks to a source: addresses, logging in, limits and retries."""
