"""The outbox and its relay, dead letters, leases and the worker loop. Trades and orders share them."""
