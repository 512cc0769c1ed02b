"""Local endpoints that the unmodified clients talk to over TCP.

The one for Service Bus follows the protocol and the service's documentation, and has not been compared with the real
service. The one for Kafka is only a proxy in front of a real broker.
"""
