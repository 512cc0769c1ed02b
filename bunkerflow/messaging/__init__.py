"""Carries messages: the outbox, its relay, Kafka's streams and dead letters. Trades and orders share them."""
