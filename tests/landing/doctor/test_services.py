import os

import pytest
from azure.servicebus import ServiceBusMessage

from bunkerflow.messaging.models import BrokerRoute
from bunkerflow.messaging.transports.kafka import clients
from bunkerflow.messaging.transports.kafka import rights as kafka_rights
from bunkerflow.orders.models import Region
from bunkerflow.orders.regions import config as regions
from bunkerflow.orders.regions import sync
from bunkerflow.runtime.loop import Outage
from ingestion.models import PullRun, Revision
from tests.ingestion.channels.pull.server import Answer, Server, rows
from tests.stand_ins.servicebus import Role
from tests.support.kafka.broker import PASSWORD, PLAIN_USER
from tests.support.kafka.client import unique
from tests.support.orders import scripted_carrier
from tests.support.programs import eventually

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def server():
    with Server() as server:
        yield server


def test_each_service_bus_role_is_tried_and_no_message_moves(doctor, servicebus, settings):
    servicebus.send(ServiceBusMessage("waiting", application_properties={"schemaVersion": 1}))
    before = servicebus.faults.peek()
    assert [each[:7] for name, each in doctor().items() if name.startswith("Service Bus")] == ["ok: May"] * 3
    assert (len(before), servicebus.faults.peek()) == (1, before)
    assert not BrokerRoute.objects.exists()

    settings.SERVICEBUS_SEND, settings.SERVICEBUS_LISTEN = settings.SERVICEBUS_LISTEN, settings.SERVICEBUS_SEND
    servicebus.faults.revoke_key(Role.DEAD_LETTER)
    found = doctor()
    for role, setting in [("send", "SEND"), ("listen", "LISTEN"), ("dead letters", "DEADLETTER")]:
        assert found[f"Service Bus {role}"].startswith("failed: ")
        assert f"SERVICEBUS_{setting}" in found[f"Service Bus {role}"]


def test_a_broker_that_only_the_database_knows_of_is_a_warning(doctor):
    BrokerRoute.objects.create(destination="events")
    assert doctor()["Routes"].startswith("warning: events goes through a broker, and SERVICEBUS_SEND is not set")


def test_a_missing_kafka_topic_is_named_and_not_made(doctor, kafka, configure):
    topic, absent, group = kafka.create_topic(), unique("absent"), unique("group")
    kafka.produce(topic, b"{}")
    configure(f'sources.a.kafka = {{topic = "{topic}", group = "{group}"}}\nsources.b.kafka.topic = "{absent}"')
    for _ in range(2):
        found = doctor()
        assert found[f"Kafka topic {topic}"] == found[f"Kafka group {group}"] == "ok: May read it."
        assert found[f"Kafka topic {absent}"].startswith("failed: The topic does not exist")
    assert not any(kafka.committed(group, topic))


@pytest.mark.long
def test_each_kafka_right_and_an_untrusted_certificate_are_named(kafka, settings, monkeypatch):
    def refusal(ask, *arguments):
        with pytest.raises(Outage) as refused:
            ask(*arguments)
        return str(refused.value)

    if not kafka.broker.guarded:
        pytest.skip("Only the tests' own broker has this listener.")
    topic, group = kafka.create_topic(), unique("group")
    settings.KAFKA_BOOTSTRAP_SERVERS, settings.KAFKA_SECURITY_PROTOCOL = [kafka.broker.guarded], "SASL_SSL"
    settings.KAFKA_SASL_USERNAME, settings.KAFKA_SASL_PASSWORD = PLAIN_USER, PASSWORD
    settings.KAFKA_SSL_CA_FILE = settings.KAFKA_SSL_CERT_FILE = kafka.broker.certificate
    assert "may not read it" in refusal(kafka_rights.of_topic, topic, ["READ"])
    assert "may not read it" in refusal(kafka_rights.of_group, group, ["READ"])

    kafka.allow(PLAIN_USER, "READ", "TOPIC", topic)
    eventually(lambda: "may not write it" in refusal(kafka_rights.of_topic, topic, ["READ", "WRITE"]))
    assert kafka_rights.of_topic(topic, ["READ"])

    settings.KAFKA_SSL_CA_FILE = ""
    monkeypatch.setattr(clients, "CONNECT_WITHIN_MS", 500)
    eventually(lambda: "CERTIFICATE_VERIFY" in refusal(kafka_rights.of_topic, topic, ["READ"]))


@pytest.mark.long
def test_redis_must_take_writes_and_keep_its_keys(doctor, redis_server, settings):
    if os.environ.get("TEST_REDIS"):
        pytest.skip("This changes the server's settings.")
    assert (doctor()["Redis"], redis_server.client.dbsize()) == ("ok: It answers, and takes writes.", 0)
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    assert doctor()["Redis"].startswith("warning: Its maxmemory-policy is allkeys-lru")
    redis_server.client.config_set("maxmemory-policy", "noeviction")

    redis_server.client.execute_command("ACL SETUSER reader on >hunter2 ~* +@read +@connection")
    for login, cause in [("reader:hunter2", "no permissions"), ("reader:hunter3", "invalid"), (":hunter/2", "percent")]:
        settings.REDIS_URL = redis_server.url.replace("//", f"//{login}@")
        assert cause in doctor()["Redis"]


def test_a_pull_reads_one_page_stores_nothing_and_repeats_no_secret(doctor, server, configure, monkeypatch):
    auth = 'auth = {kind = "bearer", token_env = "ERP_TOKEN"}'
    configure(f'[sources.erp.pull]\nurl = "{server.url}/?key=hunter3"\npaging.kind = "offset"\n{auth}')
    assert "ERP_TOKEN, which auth names, is not set" in doctor()["Pull erp"]
    monkeypatch.setenv("ERP_TOKEN", "hunter2")
    server.answers(Answer({"error": "hunter2 has expired"}, 401), rows(1, 2))
    assert "HTTP 401" in doctor()["Pull erp"]
    assert doctor()["Pull erp"].endswith("Records on its first page: 2.")
    assert (len(server.requests), Revision.objects.count(), PullRun.objects.count()) == (2, 0, 0)


def test_a_silent_service_fails_at_the_time_limit(doctor, server, configure):
    server.answer = lambda _: server.released.wait() and []
    configure(f'sources.erp.pull.url = "{server.url}"')
    assert doctor("--timeout", "1")["Pull erp"].startswith("failed: No answer in 1 s.")


def test_a_folder_is_tried_and_not_made(doctor, configure, tmp_path):
    (tmp_path / "there").mkdir()
    (tmp_path / "file").touch()
    configure("\n".join(f'sources.{name}.folder.path = "{name}"' for name in ("there", "absent", "file")))
    found = doctor()
    assert [found[f"Folder {name}"].split(":")[0] for name in ("there", "absent", "file")] == [
        "ok",
        "warning",
        "failed",
    ]
    assert not [*(tmp_path / "there").iterdir(), *tmp_path.glob("absent")]


def test_the_carrier_is_reached_and_nothing_is_booked(doctor, server, settings):
    settings.BUNKERFLOW_CARRIER_URL = server.url.replace("//", "//user:hunter2@") + "/api"
    server.answers(Answer(status=404), Answer(status=401), Answer(status=502))
    assert [doctor()["Carrier"].split(":")[0] for _ in range(3)] == ["ok", "failed", "failed"]
    assert {request.path for request in server.requests} == {"/api"}


def test_a_peer_must_have_its_name_and_accept_the_key(api, configure, command, monkeypatch):
    """This process plays the peer too, so the one that it calls by its own name is the right one."""

    def answer(method, path, headers, body):
        reply = api.post(path, body, {"X-Api-Key": headers.get("X-Api-Key", "")})
        return reply.status, reply.content

    def try_out(name, key):
        monkeypatch.setenv("PEER_KEY", key)
        try:
            return sync.try_out(name)
        except Outage as outage:
            return str(outage)

    own, other = (
        command("keys", "create", n, "--scope", "regions", "--region", n, "--json").json for n in ("sg", "us")
    )
    configure('[region]\nname = "sg"')
    monkeypatch.setattr(sync, "TIMEOUT_SECONDS", 60)
    with scripted_carrier(answer) as url:
        peer = regions.Peer(url=url, key_env="PEER_KEY")
        both = regions.RegionConfig.model_construct(name="sg", peers={"sg": peer, "nl": peer}, retired=[])
        monkeypatch.setattr(regions, "current", lambda: both)
        assert "accepts the key" in try_out("sg", own["key"])
        assert "This is the region sg, not nl" in try_out("nl", own["key"])
        assert "not bound to the region sg" in try_out("sg", other["key"])
        assert "answered 401" in try_out("sg", "hunter2")
        assert "PEER_KEY, which key_env names, is not set" in try_out("sg", "")
    assert not Region.objects.exclude(heard_at=None).exists()


def test_a_webhooks_secret_is_checked_and_nothing_is_sent(doctor, server, configure, monkeypatch):
    configure(f'[webhooks.erp]\nurl = "{server.url}"\nsecret_env = "HOOK_SECRET"\nkinds = ["alerts"]')
    assert "HOOK_SECRET is not set" in doctor()["Webhook erp"]
    monkeypatch.setenv("HOOK_SECRET", "whsec_" + "hunter22" * 4)
    assert (doctor()["Webhook erp"][:3], server.requests) == ("ok:", [])


def test_sign_on_needs_its_provider_and_roles_that_exist(doctor, server, settings):
    endpoints = dict.fromkeys(["issuer", "authorization_endpoint", "token_endpoint", "jwks_uri"], server.url)
    server.answers(endpoints | {"issuer": "https://other.example"}, endpoints)
    settings.BUNKERFLOW_OIDC_ISSUER, settings.BUNKERFLOW_OIDC_ROLES = server.url, [("staff", "Wizards")]
    assert "calls itself https://other.example" in doctor()["Sign-on"]
    assert "Wizards" in doctor()["Sign-on"]
    settings.BUNKERFLOW_OIDC_ROLES = []
    assert doctor()["Sign-on"].startswith("ok: ")
