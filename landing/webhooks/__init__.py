"""Tells other systems of trades, breaks and alerts: `topics` fill the outbox, and `sending` empties it."""
