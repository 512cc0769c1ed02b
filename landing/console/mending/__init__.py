"""Replaying and discarding dead letters. The admin and the API both call `service`."""
