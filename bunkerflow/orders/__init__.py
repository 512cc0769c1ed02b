"""Orders: reserve stock, dispatch a barge and pay, with state and events that cannot disagree."""
