"""The chart against the product. scripts/check-chart.sh checks it against Kubernetes. No pod runs in either."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from django.core.management import get_commands, load_command_class

from bunkerflow.management.base import WorkerCommand
from bunkerflow.variables import VARIABLES
from tests.support.api import Api
from tests.support.programs import eventually, find, free_port
from tests.support.site import ROOT, Process
from tests.support.trades import lake_rows

pytest_plugins = ["tests.support.brokers"]

CHART = ROOT / "infra/helm/bunkerflow"
sqlite_only = pytest.mark.only_on("sqlite")


def helm_template(example, *options):
    helm = find("helm", "Helm (source .ci/install-infra-tools.sh)")
    command = [helm, "template", "test", CHART, "--values", CHART / f"examples/{example}.yaml", *options]
    return subprocess.run(command, capture_output=True, text=True)


def rendered(example, *options):
    done = helm_template(example, *options)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def pods_in(objects):
    pods = (each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("Deployment", "Job"))
    return {pod["containers"][0]["name"]: pod for pod in pods}


@pytest.fixture(scope="module")
def azure():
    return rendered("azure")


@pytest.fixture
def containers(azure):
    return {name: pod["containers"][0] for name, pod in pods_in(azure).items()}


@sqlite_only
def test_every_role_has_a_container_whose_command_parses_and_whose_probes_reach_its_port(containers):
    commands = {name: load_command_class(app, name) for name, app in get_commands().items() if app != "django.core"}
    roles = {name for name, command in commands.items() if isinstance(command, WorkerCommand)}
    serving = [each for each in containers.values() if "ports" in each]
    assert {each["command"][1] for each in serving} == {"serve", *roles}
    assert containers.keys() <= yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].keys()
    for container in serving:
        _, name, *arguments = container["command"] + container.get("args", [])
        options = vars(commands[name].create_parser("bunkerflow", name).parse_args(arguments))
        [port], prefix = container["ports"], "" if name == "serve" else "metrics_"
        assert (options[f"{prefix}host"], options[f"{prefix}port"]) == ("0.0.0.0", port["containerPort"])
        assert container["livenessProbe"]["httpGet"] == {"path": "/health/live", "port": port["name"]}


@sqlite_only
def test_every_variable_is_a_real_one_and_each_secret_reaches_only_those_who_use_it(containers):
    holders = {}
    for name, container in containers.items():
        for variable in container["env"]:
            assert variable["name"] in {*VARIABLES, "AZURE_STORAGE_ACCOUNT_KEY", "ERP_TOKEN", "OPERATORS_SECRET"}
            if "valueFrom" in variable:
                holders.setdefault(variable["name"], set()).add(name)
    assert holders["DATABASE_URL"] == holders["BUNKERFLOW_SECRET_KEY"] == {*containers}
    assert holders["SERVICEBUS_SEND"] == {"relay"}
    assert holders["KAFKA_SASL_PASSWORD"] == {"relay", "kafka-consumer", "celery-worker"}
    assert holders["AZURE_STORAGE_ACCOUNT_KEY"] == {"lake-writer", "matcher", "celery-worker"}


@sqlite_only
def test_every_role_has_limits_and_a_budget_that_selects_it(azure, containers):
    def selectors(kind):
        return [each["spec"]["selector"] for each in azure if each["kind"] == kind]

    assert selectors("Deployment") == selectors("PodDisruptionBudget")
    assert all(each["resources"]["limits"].keys() == {"cpu", "memory"} for each in containers.values())
    user = int(re.search(r"^USER (\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1])
    assert {pod["securityContext"]["runAsUser"] for pod in pods_in(azure).values()} == {user}


@sqlite_only
def test_a_role_without_its_broker_is_left_out(containers):
    assert containers.keys() - pods_in(rendered("small")).keys() == {"landing", "kafka-consumer"}


@sqlite_only
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("lake.uri=s3://trades", "either lake.uri or lake.existingClaim"),
        ("settings.DATABASE_URL=postgres://db", "DATABASE_URL is a secret"),
        ("roles.sealer.replicas=2", "Several sealers need one folder"),
        ("roles.relais.replicas=2", "relais"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(value, cause):
    done = helm_template("small", "--set", value)
    assert (done.returncode, cause in done.stderr) == (1, True)


class Container:
    """A container as a process: its command and variables, its mounts below `root`, and nothing else to write to.

    It has a loopback port in place of the pod's. Where the tests run as root, it has the pod's user.
    """

    def __init__(self, pod, root, secret):
        [self.spec], self.port, self._root = pod["containers"], free_port(), root
        mounts = {each["mountPath"] for each in self.spec["volumeMounts"]}
        env = {"PATH": f"{root}/bin:{os.defpath}", "HOME": "/nonexistent"}
        env |= {
            "PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "BUNKERFLOW_HOME": "/data",
            "TMPDIR": "/tmp",
        }
        for each in self.spec["env"]:
            env[each["name"]] = each["value"].replace("$$", "$") if "value" in each else secret[each["name"]]
        for name in env.keys() & {
            "BUNKERFLOW_HOME",
            "BUNKERFLOW_LAKE",
            "BUNKERFLOW_CONFIG",
            "BUNKERFLOW_AUDIT_FOLDER",
            "TMPDIR",
        }:
            env[name] = f"{root}/{'volumes' if env[name].startswith(tuple(mounts)) else 'image'}{env[name]}"
        self._options = {"env": env, "cwd": root / "image/data"}
        if os.getuid() == 0:
            context = pod["securityContext"]
            self._options |= {"user": context["runAsUser"], "group": context["runAsGroup"], "extra_groups": []}

    def start(self):
        here = {"0.0.0.0": "127.0.0.1", "8080": str(self.port)}
        command = [here.get(each, each) for each in self.spec["command"] + self.spec.get("args", [])]
        return Process(command, self._root / f"{self.spec['name']}.log", **self._options)

    def passes(self, probe):
        if "exec" in probe:
            return subprocess.run(probe["exec"]["command"], capture_output=True, **self._options).returncode == 0
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.port}{probe['httpGet']['path']}") as reply:
            return reply.status == 200


def python_for_anyone(copy):
    """Gives a command for this interpreter, copied if it lies where the pod's user cannot go, as in root's home."""
    own = Path(sys.executable).resolve()
    if os.getuid() or all(folder.stat().st_mode & 0o001 for folder in own.parents):
        return f'"{own}"'
    needless = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "*.a")
    shutil.copytree(Path(sys.base_prefix, "lib"), copy / "lib", ignore=needless)
    return f'env PYTHONHOME="{copy}" LD_LIBRARY_PATH="{copy}/lib" "{shutil.copy(own, copy)}"'


@pytest.fixture
def node():
    """Not under `tmp_path`, which no other user can enter."""
    root = Path(tempfile.mkdtemp(prefix="bunkerflow-node-"))
    root.chmod(0o755)
    modes = {"image/data": 0o555, "bin": 0o755, "volumes/etc/bunkerflow": 0o755}
    for name, mode in (modes | dict.fromkeys(["volumes/tmp", "volumes/data", "volumes/audit"], 0o777)).items():
        (root / name).mkdir(parents=True)
        (root / name).chmod(mode)
    python = python_for_anyone(root / "python")
    for name, arguments in {"python": "", "celery": "-m celery", "bunkerflow": f'"{ROOT}/manage.py"'}.items():
        (root / "bin" / name).write_text(f'#!/bin/sh\nexec {python} {arguments} "$@"\n')
        (root / "bin" / name).chmod(0o755)
    yield root
    shutil.rmtree(root)


@pytest.mark.only_on("postgres")
@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.first_start
def test_the_containers_commands_pass_their_probes_and_land_a_trade(site, node, servicebus, redis_server):
    # Kafka is away, which a consumer must outlive.
    values = ["serviceBus.enabled=true", f"kafka.bootstrapServers=127.0.0.1:{free_port()}"]
    objects = rendered("small", "--set", ",".join([*values, "roles.api.secrets={BUNKERFLOW_API_KEYS}"]))
    [files] = (each["data"] for each in objects if each["kind"] == "ConfigMap")
    (node / "volumes/etc/bunkerflow/bunkerflow.toml").write_text(files["bunkerflow.toml"])
    secret = {"DATABASE_URL": site.database_url, "BUNKERFLOW_SECRET_KEY": "k" * 50, "BUNKERFLOW_API_KEYS": Api.KEY}
    secret |= {"BUNKERFLOW_ADMIN_PASSWORD": "a password", **servicebus.environment, **redis_server.environment}
    containers = {name: Container(pod, node, secret) for name, pod in pods_in(objects).items()}

    migration = containers.pop("migrate").start()
    assert migration.wait() == 0, migration.output
    running = {name: container.start() for name, container in containers.items()}
    try:
        for name, container in containers.items():
            for probe in (each for key, each in container.spec.items() if key.endswith("Probe")):
                eventually(lambda: running[name].poll() is not None or container.passes(probe), 180)  # noqa: B023
            assert running[name].poll() is None, name
        api = Api.at(f"http://127.0.0.1:{containers['api'].port}")
        event_id = api.push().data["eventId"]
        eventually(
            lambda: lake_rows(node / "volumes/data/lake") and api.get("/audit/proof", eventId=event_id).status == 200
        )
        assert servicebus.faults.traffic().messages == 1

        for process in running.values():
            process.terminate()
        assert {name: process.wait(30) for name, process in running.items()} == dict.fromkeys(running, 0)
        assert [name for name, each in running.items() if re.search("Permission denied|Traceback", each.output)] == []
        assert list((node / "image/data").iterdir()) == []
    finally:
        for name, process in running.items():
            process.kill_9()
            print(f"--- {name}\n{process.output[-1500:]}")
