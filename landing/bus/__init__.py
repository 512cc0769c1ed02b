"""Lands what comes off Service Bus."""
