"""Simulated outside systems, for the demo and the tests. The gateway reaches them only over the network."""
