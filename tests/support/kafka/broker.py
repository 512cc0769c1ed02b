"""A throwaway Apache Kafka broker: one node, on loopback, from the files of scripts/install-kafka.sh."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import MissingProgram, eventually, find, free_port

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bunkerflow" / "kafka"
PLAIN_USER, SCRAM_USER, PASSWORD = "$ConnectionString", "gateway", "hunter2"

_QUICK_START = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
_LOGIN = "org.apache.kafka.common.security"
_SETTINGS = """
process.roles=broker,controller
node.id=1
log.dirs={folder}/store
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=OPEN://127.0.0.1:{open},GUARDED://127.0.0.1:{guarded},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=OPEN:PLAINTEXT,GUARDED:SASL_SSL,CONTROLLER:PLAINTEXT

authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.guarded.plain.sasl.jaas.config={login}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.guarded.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;
listener.name.guarded.scram-sha-512.sasl.jaas.config={login}.scram.ScramLoginModule required;
listener.name.guarded.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location={certificate}
ssl.truststore.type=PEM
ssl.truststore.location={certificate}

auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
num.network.threads=1
num.io.threads=2
log.cleaner.dedupe.buffer.size=4194304

# Nothing should wait for a timer: not a new group, retention, compaction, or a broker that starts again.
group.initial.rebalance.delay.ms={first_rebalance_ms}
group.min.session.timeout.ms=1000
log.initial.task.delay.ms=0
log.retention.check.interval.ms=300
log.cleaner.backoff.ms=300
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
"""


def java():
    """Raises `MissingProgram` unless a broker can be run."""
    if not (INSTALLED / "installed.xml").exists():
        raise MissingProgram("Apache Kafka is not installed. To run this test, run scripts/install-kafka.sh.")
    find("openssl", "OpenSSL")
    return find("java", "Java 17 or later (apt install default-jre-headless)")


class Broker:
    """Runs for the length of a `with` block.

    At `bootstrap` anyone may do anything. `guarded` wants TLS with `certificate` on both sides, a login, and ACLs.
    """

    def __init__(self, *, first_rebalance_ms=0):
        self._java = java()
        self._first_rebalance_ms = first_rebalance_ms
        self._ports = {name: free_port() for name in ("open", "guarded", "controller")}
        self.bootstrap, self.guarded = (f"127.0.0.1:{self._ports[name]}" for name in ("open", "guarded"))
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="bunkerflow-kafka-"))
        self.store, self.certificate = self._folder / "store", str(self._folder / "both.pem")
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        log = self._folder / "log"
        with log.open("wb") as file:
            command = self._command("kafka.Kafka", "settings")
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=file, stderr=subprocess.STDOUT)
        eventually(lambda: b"Kafka Server started" in log.read_bytes() or self._process.poll() is not None, 200)
        assert self._process.poll() is None, log.read_text()[-5000:]

    def crash(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _prepare(self):
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        self._run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "both.pem", "-out", "both.pem"])
        values = {"folder": self._folder, "certificate": self.certificate, "login": _LOGIN, **self._ports}
        values |= {"user": PLAIN_USER, "password": PASSWORD, "first_rebalance_ms": self._first_rebalance_ms}
        (self._folder / "settings").write_text(_SETTINGS.format(**values))
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={SCRAM_USER},password={PASSWORD}]" for bits in (256, 512)]
        self._run(self._command("kafka.tools.StorageTool", "format", "-c", "settings", "-t", "A" * 21 + "Q", *users))

    def _command(self, main_class, *arguments):
        return [self._java, *_QUICK_START, "-cp", INSTALLED / "libs" / "*", main_class, *arguments]

    def _run(self, command):
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
