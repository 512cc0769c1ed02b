import subprocess
from contextlib import closing

import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from bunkerflow.messaging import streams
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.kafka import clients, consumer, producer
from tests.brokers.support import step_until
from tests.stand_ins.kafka import KafkaStandIn
from tests.support.programs import find

LOGIN = ("$ConnectionString", "hunter2")


@pytest.fixture
def guarded(settings, tmp_path):
    """A broker that wants TLS, a client certificate and a login, and the settings that satisfy it."""
    pem = str(tmp_path / "both.pem")
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([find("openssl", "OpenSSL"), *make.split(), *names], check=True, capture_output=True)
    with KafkaStandIn(first_rebalance_ms=50, certificate=pem, login=LOGIN) as broker:
        broker.create_topic("trades")
        settings.KAFKA_BOOTSTRAP_SERVERS = [broker.bootstrap]
        settings.KAFKA_SECURITY_PROTOCOL = "SASL_SSL"
        settings.KAFKA_SASL_USERNAME, settings.KAFKA_SASL_PASSWORD = LOGIN
        settings.KAFKA_SSL_CA_FILE = settings.KAFKA_SSL_CERT_FILE = pem
        yield


def send():
    with closing(producer.KafkaTransport(lambda body: ("trades", b""))) as transport:
        return transport.send([Message(b"a")])


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("api_version", ["", "2.1"])
def test_a_message_goes_there_and_back_over_sasl_and_tls(guarded, db, settings, api_version):
    settings.KAFKA_API_VERSION = api_version
    assert send() == []
    handled = []
    with closing(consumer.Consumer(streams.Subscription(("trades",), "group", handled.extend))) as reader:
        step_until(lambda: handled, reader)
    assert handled[0].value == b"a"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("KAFKA_SASL_PASSWORD", "hunter3", "KAFKA_SASL_PASSWORD"), ("KAFKA_SSL_CA_FILE", "", "CERTIFICATE_VERIFY")],
)
def test_a_wrong_password_or_an_unknown_certificate_is_named(
    guarded, settings, monkeypatch, caplog, name, value, cause
):
    monkeypatch.setattr(clients, "CONNECT_WITHIN_MS", 1000)
    setattr(settings, name, value)
    with pytest.raises(Outage) as outage:
        send()
    assert cause in f"{outage.value} {caplog.text}"
    assert "hunter" not in f"{outage.value} {caplog.text}"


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
