"""The barge operator: its API, its address and its circuit breaker."""
