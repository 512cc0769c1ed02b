"""Terraform, the emulator's file, Compose and the alerts must name what the code names."""

import json
import re

import hcl2
import pytest
import yaml

from bunkerflow.contract.events import DOCUMENT_SCHEMA_VERSION, SCHEMA_VERSION
from bunkerflow.messaging import streams
from bunkerflow.messaging.transports import Message, servicebus
from bunkerflow.messaging.transports.servicebus import envelopes
from ingestion.channels import kafka
from landing import housekeeping
from tests.bunkerflow.messaging.support import event
from tests.support.site import ROOT

INFRA = ROOT / "infra"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
[NAMESPACE] = json.loads((INFRA / "servicebus-emulator.json").read_text())["UserConfig"]["Namespaces"]
[QUEUE], [TOPIC] = NAMESPACE["Queues"], NAMESPACE["Topics"]
[SUBSCRIPTION] = TOPIC["Subscriptions"]
[RULE] = SUBSCRIPTION["Rules"]

TERRAFORM_NAMES = {
    "RequiresDuplicateDetection": "requires_duplicate_detection",
    "DuplicateDetectionHistoryTimeWindow": "duplicate_detection_history_time_window",
    "LockDuration": "lock_duration",
    "MaxDeliveryCount": "max_delivery_count",
    "DeadLetteringOnMessageExpiration": "dead_lettering_on_message_expiration",
}


@pytest.fixture(scope="module")
def terraform():
    """By kind, such as `topic`, the arguments of the last Service Bus resource of that kind."""
    resources = hcl2.loads((INFRA / "terraform" / "servicebus.tf").read_text())["resource"]
    return {
        kind.strip('"').removeprefix("azurerm_servicebus_"): {
            name: value.strip('"') if isinstance(value, str) else value for name, value in arguments.items()
        }
        for resource in resources
        for kind, named in resource.items()
        for arguments in named.values()
    }


@pytest.mark.parametrize(
    ("kind", "emulated", "name"),
    [
        ("topic", TOPIC, servicebus.TOPIC),
        ("subscription", SUBSCRIPTION, servicebus.SUBSCRIPTION),
        ("queue", QUEUE, servicebus.DEAD_LETTER_QUEUE),
    ],
)
def test_an_entity_is_the_same_in_azure_and_in_the_emulator(terraform, kind, emulated, name):
    assert terraform[kind]["name"] == emulated["Name"] == name
    for setting, argument in TERRAFORM_NAMES.items():
        assert terraform[kind].get(argument) == emulated["Properties"].get(setting), setting


def test_both_rules_admit_what_the_relay_sends(terraform):
    label = envelopes.event(Message(event().encode())).application_properties[servicebus.SCHEMA_VERSION_PROPERTY]
    assert label is SCHEMA_VERSION
    assert (
        terraform["subscription_rule"]["sql_filter"]
        == f"{servicebus.SCHEMA_VERSION_PROPERTY} IN {label, DOCUMENT_SCHEMA_VERSION}"
    )
    assert terraform["subscription_rule"]["sql_filter"] == RULE["Properties"]["SqlFilter"]["SqlExpression"]


def test_compose_creates_every_topic_that_is_read(settings):
    settings.KAFKA_BOOTSTRAP_SERVERS = ["redpanda:29092"]
    read = {topic for subscription in streams.all_subscriptions() for topic in subscription.topics}
    assert read == set(SERVICES["kafka-topics"]["command"])


def test_compose_publishes_on_loopback_only_and_checks_every_role():
    assert all(port.startswith("127.0.0.1:") for each in SERVICES.values() for port in each.get("ports", []))
    roles = [each for each in SERVICES.values() if each["image"] == "bunkerflow:local" and each["restart"] != "no"]
    assert {bool(each["healthcheck"]["test"]) for each in roles} == {True}


@pytest.mark.only_on("sqlite")
def test_the_alerts_use_only_metrics_that_exist(api, configure):
    configure('[region]\nname = "sg"\npeers.nl = { url = "http://127.0.0.1:1", key_env = "BUNKERFLOW_API_KEYS" }')
    housekeeping.reconcile_if_due()
    [group] = yaml.safe_load((INFRA / "prometheus" / "alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"bunkerflow_\w+", rule["expr"])}
    assert used <= set(re.findall(r"# TYPE (\w+)", api.get("/metrics").content.decode()))


def test_the_manual_shows_the_default_feed_and_names_terraform_s_outputs(configure):
    manual, default = (ROOT / "docs" / "kafka.md").read_text("utf-8"), kafka.feeds()
    configure(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert kafka.feeds() is not default
    assert kafka.feeds() == default
    manual = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    outputs = re.findall(r'output "(\w+)"', (INFRA / "terraform" / "outputs.tf").read_text())
    assert re.findall(r"terraform output -raw (\w+)", manual) == outputs
