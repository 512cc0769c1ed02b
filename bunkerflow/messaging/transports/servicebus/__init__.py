"""Azure Service Bus. This module and `access` leave the SDK unloaded, since every command imports them."""

TOPIC = "bunkerflow-events"
SUBSCRIPTION = "landing"
DEAD_LETTER_QUEUE = "bunkerflow-deadletter"
SCHEMA_VERSION_PROPERTY = "schemaVersion"
"""The message property, an integer, that the subscription's rule filters on."""
