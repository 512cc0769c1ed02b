"""The systems around the gateway: sources, folders, the carrier, other regions, webhooks and the trace collector."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from django.conf import settings

from bunkerflow import tracing
from bunkerflow.orders.carrier import client as carrier
from bunkerflow.orders.regions import sync
from bunkerflow.runtime.loop import Outage
from ingestion import config
from ingestion.channels.pull import PullError, paging
from ingestion.channels.pull.feed import Feed
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.http.client import Client
from ingestion.config.pull import Pull
from ingestion.config.webhooks import Webhook
from landing.doctor import database, stores
from landing.doctor.checking import Check, Doubt
from landing.webhooks import channels
from landing.webhooks.channels.failure import Failure


def checks() -> Iterator[Check]:
    if settings.BUNKERFLOW_CARRIER_URL:
        yield Check("Carrier", carrier.try_out)
    if tracing.is_on():
        yield Check("Traces", _collector)
    current = config.current()
    for name, source in current.sources.items():
        if source.pull:
            yield Check(f"Pull {name}", partial(_pull, name, source.pull))
        if source.folder:
            yield Check(f"Folder {name}", partial(_folder, config.beside_file(source.folder.path)))
    for name in current.region.peers if current.region else ():
        yield Check(f"Peer {name}", partial(sync.try_out, name))
    for name, webhook in current.webhooks.items():
        yield Check(f"Webhook {name}", partial(_webhook, webhook))


def _pull(name: str, pull: Pull) -> str:
    """Logs in and reads one page: the next run's first, if the database can tell where that begins."""
    try:
        if database.is_current():
            visit = next(Feed(name).portions("", looks_twice=False)).visit
        else:
            with closing(Client(pull)) as client:
                visit = next(paging.walk(client, pull, str(pull.url), looks_twice=False))
    except PullError as error:
        raise Outage(str(error)) from None
    return f"{urls.shown(str(pull.url))} answers. Records on its first page: {len(visit.records):,}."


def _folder(inbox: Path) -> str:
    for folder in (inbox, inbox / "done", inbox / "failed"):
        stores.try_folder(folder)
    if not inbox.exists():
        raise Doubt(f"{inbox} does not exist, and would be made empty. If it is a share, mount it.")
    return f"{inbox} can be read and written."


def _webhook(webhook: Webhook) -> str:
    try:
        channels.connect(webhook).close()
    except Failure as failure:
        raise Outage(str(failure)) from None
    return "Its address and secret are well formed. Nothing was sent."


def _collector() -> str:
    if tracing.check():  # its words may quote the endpoint, with a key in it
        raise Outage("The collector takes no spans. Check OTEL_EXPORTER_OTLP_ENDPOINT, for HTTP, and its headers.")
    return "The collector takes spans."
