import socket
import ssl
import sys
from contextlib import ExitStack, closing
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from bunkerflow import celery
from bunkerflow.runtime import roles, schedule
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.models import Counter
from tests.bunkerflow.messaging.redis_faults import Proxy, start_cluster
from tests.faults.checker import Change
from tests.faults.feed import Feed
from tests.support.programs import eventually

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("sqlite")

CELERY = [sys.executable, "-m", "celery", "-A", "bunkerflow"]


def test_beat_pulls_beside_a_silent_source_and_the_worker_stops_without_waiting_for_it(site, redis_server):
    with Feed() as feed, socket.create_server(("127.0.0.1", 0)) as silent:
        feed.show([Change("desk", "1", 1)])
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        never = "".join(f'sources.silent-{n}.pull = {{ url = "{url}", every_seconds = 1 }}\n' for n in range(3))
        site.configure(f"{never}sources.desk.pull = {feed.pull_settings}")
        site.env |= redis_server.environment
        worker, beat = site.spawn([*CELERY, "worker"]), site.spawn([*CELERY, "beat"])

        calls = [silent.accept()[0] for _ in range(3)]
        pulls = feed.pulls
        eventually(lambda: feed.pulls >= pulls + 2, seconds=25)  # a silent source is given up on after 30

        for process in (beat, worker):
            process.terminate()
            assert process.wait(timeout=10) == 0
        for call in calls:
            call.close()
    assert site.run_json("report")["items"][0]["trades"] == 1
    assert not list(site.folder.glob("celerybeat*"))


def start_pulling(site, feed, redis_url):
    feed.show([Change("desk", "1", 1)])
    site.configure(f"sources.desk.pull = {feed.pull_settings}")
    site.env["REDIS_URL"] = redis_url
    processes = [site.spawn([*CELERY, role]) for role in ("worker", "beat")]
    eventually(lambda: feed.pulls)
    return processes


@pytest.mark.long
def test_beat_and_the_worker_give_up_on_connections_that_have_gone_silent(site, redis_server):
    with Feed() as feed, closing(Proxy(urlsplit(redis_server.url).port)) as proxy:
        start_pulling(site, feed, f"redis://127.0.0.1:{proxy.port}/0")
        proxy.go_silent()
        pulls = feed.pulls
        eventually(lambda: feed.pulls >= pulls + 4)  # more than were under way


@pytest.mark.long
def test_a_cluster_serves_too_even_if_the_url_names_another_node_than_the_queue_s(site, tmp_path):
    with ExitStack() as stack, Feed() as feed:
        processes = start_pulling(site, feed, start_cluster(stack, tmp_path))
        eventually(lambda: feed.pulls >= 3)
        assert [process.poll() for process in processes] == [None, None]


def test_without_redis_celery_says_so_instead_of_looking_for_another_broker():
    with pytest.raises(ImproperlyConfigured, match="Celery needs REDIS_URL"):
        celery.configuration()


def test_a_turn_expires_when_the_next_is_due(settings, configure):
    settings.REDIS_URL = "redis://redis.example"
    configure('sources.erp.pull = { url = "https://erp.example/", every_seconds = 45 }')
    entries = celery.configuration()["beat_schedule"]
    assert {"reconcile", "prune"} < entries.keys()
    assert (entries["pull erp"]["schedule"].seconds, entries["pull erp"]["options"]) == (45, {"expires": 45})


@pytest.mark.parametrize(("query", "authority"), [("", None), ("?ssl_ca_certs=/own.pem", "/own.pem")])
def test_the_certificate_of_a_redis_with_tls_is_checked(settings, query, authority):
    settings.REDIS_URL = f"rediss://redis.example:6380/0{query}"
    app = Celery(set_as_current=False, fixups=[], changes=celery.configuration())
    options = app.connection_for_write().ssl  # made, but never opened
    assert options.get("ssl_cert_reqs", ssl.CERT_REQUIRED) == ssl.CERT_REQUIRED
    assert options.get("ssl_ca_certs") == authority


def test_serve_runs_a_job_only_while_celery_does_not(db, settings, monkeypatch):
    settings.REDIS_URL, runs = "redis://redis.example", []
    monkeypatch.setattr(roles, "all_jobs", lambda: [roles.Job("job", lambda: runs.append(1), 60)])
    [stand_in] = schedule.workers()

    schedule.run_for_celery("job")
    stand_in.step()
    assert len(runs) == 1

    Counter.objects.update(updated_at=timezone.now() - timedelta(seconds=121))
    stand_in.step()
    assert len(runs) == 2


def test_an_outage_or_an_unknown_job_is_logged_and_fails_no_task(db, monkeypatch, caplog):
    def fail():
        raise Outage("The lake is away.")

    monkeypatch.setattr(roles, "all_jobs", lambda: [roles.Job("job", fail, 60)])
    schedule.run_for_celery("job")
    schedule.run_for_celery("gone")
    assert "The lake is away." in caplog.text
    assert "job_unknown" in caplog.text
