"""Runs background work: the worker loop, the schedule, leases, counters and followers. It knows no bus."""
