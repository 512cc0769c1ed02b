from contextlib import closing, suppress

import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka import clients, producer
from bunkerflow.runtime.loop import Outage
from tests.bunkerflow.messaging.support import step_until
from tests.support.kafka.broker import PASSWORD, PLAIN_USER, SCRAM_USER
from tests.support.kafka.consumers import once
from tests.support.programs import eventually

pytest_plugins = ["tests.support.kafka.consumers"]

# As docs/kafka.md lists them.
RIGHTS = [("WRITE", "TOPIC"), ("READ", "TOPIC"), ("READ", "GROUP")]


@pytest.fixture
def log_in(kafka, topic, group, settings):
    """Turns this process to the listener that wants TLS, a client certificate, a login and rights."""
    if not kafka.broker.guarded:
        pytest.skip("Only the tests' own broker has this listener.")
    settings.KAFKA_BOOTSTRAP_SERVERS = [kafka.broker.guarded]
    settings.KAFKA_SECURITY_PROTOCOL, settings.KAFKA_SASL_PASSWORD = "SASL_SSL", PASSWORD
    settings.KAFKA_SSL_CA_FILE = settings.KAFKA_SSL_CERT_FILE = kafka.broker.certificate

    def log_in(mechanism="PLAIN", rights=RIGHTS):
        user = PLAIN_USER if mechanism == "PLAIN" else SCRAM_USER
        settings.KAFKA_SASL_MECHANISM, settings.KAFKA_SASL_USERNAME = mechanism, user
        for operation, kind in rights:
            kafka.allow(user, operation, kind, topic if kind == "TOPIC" else group)

    return log_in


def send(topic):
    with closing(producer.KafkaTransport(lambda body: (topic, b""))) as transport:
        assert transport.send([Message(b"a")]) == []
    return True


def sends(topic):
    """A new right takes a moment to be in force."""
    with suppress(Outage):
        return send(topic)


@once
@pytest.mark.parametrize(("mechanism", "api_version"), [("PLAIN", ""), ("SCRAM-SHA-256", ""), ("SCRAM-SHA-512", "2.8")])
def test_the_documented_rights_take_a_message_there_and_back_over_sasl_and_tls(
    kafka, topic, group, log_in, join, settings, mechanism, api_version
):
    settings.KAFKA_API_VERSION = api_version
    log_in(mechanism)
    eventually(lambda: sends(topic))
    handled = []
    step_until(lambda: handled and sum(kafka.committed(group, topic)), join(topic, handled.extend))
    assert handled[0].value == b"a"


@once
@pytest.mark.parametrize(
    ("lacking", "error"),
    list(zip(RIGHTS, ["TopicAuthorization", "TopicAuthorization", "GroupAuthorization"], strict=True)),
)
def test_a_missing_right_is_named_and_nothing_is_lost(kafka, topic, log_in, join, lacking, error):
    # Without any right to write, a producer is turned away before it names a topic.
    kafka.allow(PLAIN_USER, "WRITE", "TOPIC", "another")
    log_in(rights=[right for right in RIGHTS if right != lacking])
    handled = []
    reader = join(topic, handled.extend)
    kafka.produce(topic, b"first")

    def is_named():
        try:
            send(topic) if lacking[0] == "WRITE" else reader.step()
        except Outage as outage:
            return error in str(outage) and "ACL" in str(outage)

    eventually(is_named)
    log_in(rights=[lacking])
    eventually(lambda: sends(topic))
    step_until(lambda: {each.value for each in handled} == {b"first", b"a"}, reader)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("KAFKA_SASL_PASSWORD", "hunter3", "KAFKA_SASL_PASSWORD"), ("KAFKA_SSL_CA_FILE", "", "CERTIFICATE_VERIFY")],
)
def test_a_wrong_password_or_an_unknown_certificate_is_named(
    log_in, topic, settings, monkeypatch, caplog, name, value, cause
):
    log_in()
    monkeypatch.setattr(clients, "CONNECT_WITHIN_MS", 1000)
    setattr(settings, name, value)

    def is_named():
        with pytest.raises(Outage) as outage:
            send(topic)
        assert "hunter" not in f"{outage.value} {caplog.text}"
        return cause in f"{outage.value} {caplog.text}"

    eventually(is_named)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"BOOTSTRAP_SERVERS": ["kafka://host:9092"]}, "host:port pairs"),
        ({"BOOTSTRAP_SERVERS": ["host:99999"]}, "host:port pairs"),
        ({"SECURITY_PROTOCOL": "TLS"}, "KAFKA_SECURITY_PROTOCOL must be one of"),
        ({"SECURITY_PROTOCOL": "SASL_SSL"}, "needs both KAFKA_SASL_USERNAME and"),
        ({"SASL_PASSWORD": "hunter2"}, "KAFKA_SASL_PASSWORD is set, but has no effect"),
        ({"SECURITY_PROTOCOL": "SSL", "SSL_CA_FILE": "absent.pem"}, "Cannot use KAFKA_SSL_CA_FILE"),
        ({"SECURITY_PROTOCOL": "SSL", "SSL_CERT_FILE": __file__}, "not in PEM format"),
        ({"API_VERSION": "latest"}, "KAFKA_API_VERSION must be"),
    ],
)
def test_a_mistaken_setting_stops_the_start(settings, variables, message):
    for name, value in ({"BOOTSTRAP_SERVERS": ["host:9092"]} | variables).items():
        setattr(settings, f"KAFKA_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=message):
        checks.run_checks(tags=["bunkerflow"])
