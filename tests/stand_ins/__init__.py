"""Local endpoints that the unmodified Kafka and Service Bus clients talk to over TCP.

They follow the protocols and the services' documentation. Neither has been compared with the real service.
"""
