"""Where order events travel."""

import json

DESTINATION = "orders"
CONSUMER_GROUP = "bunkerflow-orders"
WORKFLOW_TOPIC = "bunkerflow.workflow.events"
RESOURCE_TOPIC = "bunkerflow.resource.events"


def route(body: bytes) -> tuple[str, bytes]:
    """An event's topic and key."""
    event = json.loads(body)
    if event["eventType"].startswith("Resource"):
        return RESOURCE_TOPIC, event["resourceId"].encode()
    return WORKFLOW_TOPIC, event["workflowId"].encode()
