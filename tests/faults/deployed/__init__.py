"""Faults in a deployment with a process per role. The tests share one, and one checker that remembers them all."""
