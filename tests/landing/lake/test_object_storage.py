"""A lake in Azure Storage, played by Azurite. Microsoft's own client is the witness."""

import base64
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO

import pyarrow.parquet as pq
import pytest
from azure.storage.blob import BlobServiceClient, generate_container_sas
from django.core import checks
from django.db import connection

from bunkerflow.runtime.loop import Outage
from landing.lake import bucket, writer
from tests.support.programs import eventually, find, free_port
from tests.support.site import ROOT

pytestmark = pytest.mark.only_on("sqlite")

KEY = base64.b64encode(b"a key for the tests").decode()


def connection_string(port, key=KEY):
    return f"DefaultEndpointsProtocol=http;AccountName=lake;AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/lake;"


@pytest.fixture
def point_at(db, settings, monkeypatch):
    def point(text):
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", text)
        bucket.open_bucket.cache_clear()

    settings.BUNKERFLOW_LAKE = "abfs://trades/bunkers/lake"
    return point


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    program = find("azurite-blob", "Azurite (npm install -g azurite)", [ROOT / ".azurite/node_modules/.bin"])
    port = free_port()
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence", "--silent"]
    with ExitStack() as stack:
        server = subprocess.Popen(
            [find("node", "Node.js"), program, *options, "--disableTelemetry", "--skipApiVersionCheck"],
            cwd=tmp_path_factory.mktemp("azurite"),
            env={"AZURITE_ACCOUNTS": f"lake:{KEY}"},
        )
        stack.enter_context(server)
        stack.callback(server.kill)
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield port


@pytest.fixture
def container(azurite, point_at):
    point_at(connection_string(azurite))
    with BlobServiceClient.from_connection_string(connection_string(azurite), use_env_settings=False) as service:
        yield service.create_container("trades")
        service.delete_container("trades")


def parts(container):
    return [name for name in container.list_blob_names() if name.endswith(".parquet")]


def record_ids(container):
    blobs = (container.download_blob(name).readall() for name in parts(container))
    return sorted(id for blob in blobs for id in pq.read_table(BytesIO(blob))["SourceRecordId"].to_pylist())


def test_a_reader_meets_only_whole_files_while_they_are_replaced(api, container):
    expected = [f"{number:02}" for number in range(40)]

    def write():
        for record_id in expected:
            api.push(record_id)
            writer.FOLLOWER.step()
        connection.close()

    sizes = set()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            seen = record_ids(container)
            assert seen == expected[: len(seen)]
            sizes.add(len(seen))
        writing.result()
    assert len(sizes) > 2
    assert parts(container) == ["bunkers/lake/dt=2026-08-01/part-00000.parquet"]
    assert record_ids(container) == expected


def test_blobs_are_reconciled_repaired_and_rebuilt(api, container, command):
    api.push("a")
    api.push("b", tradedAtUtc="2026-08-02")
    writer.catch_up()
    first, second = parts(container)
    container.upload_blob(first.replace("part", "copy"), container.download_blob(first).readall())
    container.delete_blob(second)
    assert {each["code"] for each in command("reconcile", "--json").json["findings"]} == {"doubled", "missing"}
    assert (command("reconcile", "--repair").status, record_ids(container)) == (0, ["a", "b"])
    container.delete_blob(first)
    assert (command("write_lake", "--rebuild").status, record_ids(container)) == (0, ["a", "b"])


def test_an_unreachable_store_or_a_wrong_key_only_delays_the_lake(api, container, azurite, point_at, command):
    api.push("a")
    for faulty in (connection_string(free_port()), connection_string(azurite, base64.b64encode(b"wrong").decode())):
        point_at(faulty)
        with pytest.raises(Outage, match="The lake is unavailable"):
            writer.FOLLOWER.step()
        assert command("reconcile").error.startswith("The lake is unavailable")
    assert api.metric("bunkerflow_lake_lag_seconds") > 0
    point_at(connection_string(azurite))
    writer.FOLLOWER.step()
    assert record_ids(container) == ["a"]


def test_a_sas_string_with_the_documented_rights_is_enough(api, container, azurite, point_at, command):
    sas = generate_container_sas("lake", "trades", KEY, permission="rwdl", expiry="2099-01-01T00:00:00Z")
    point_at(f"BlobEndpoint=http://127.0.0.1:{azurite}/lake/;SharedAccessSignature={sas}")
    api.push("a")
    writer.catch_up()
    container.upload_blob(parts(container)[0].replace("part", "junk"), b"junk")
    [kept] = command("reconcile", "--repair", "--json").json["repairs"]["setAside"]
    assert container.download_blob(kept.removeprefix("abfs://trades/")).readall() == b"junk"
    assert record_ids(container) == ["a"]


@pytest.fixture
def opened_with(monkeypatch):
    """What the library would be given. No client is made."""

    def open_bucket(uri, **variables):
        given = {}
        monkeypatch.setattr(bucket.os, "environ", variables)
        monkeypatch.setattr(bucket, "from_url", lambda _, **options: given.update(options))
        bucket.open_bucket.__wrapped__(uri)
        return given

    return open_bucket


def test_a_connection_string_gives_its_own_cloud_and_account(opened_with):
    def config(text, uri="abfs://trades/lake"):
        given = opened_with(uri, AZURE_STORAGE_CONNECTION_STRING=text)
        return given.get("account_name"), given["endpoint"]

    china = f"AccountName=acme;AccountKey={KEY};EndpointSuffix=core.chinacloudapi.cn"
    assert config(china) == ("acme", "https://acme.blob.core.chinacloudapi.cn")
    portal = "BlobEndpoint=https://acme.blob.core.windows.net/;QueueEndpoint=x;SharedAccessSignature=sv=1&sig=a"
    assert config(portal) == ("acme", "https://acme.blob.core.windows.net")
    with pytest.raises(PermissionError, match="account acme, not other"):
        config(portal, "abfs://trades@other.dfs.core.windows.net/lake")


def test_eks_pod_identity_counts_as_credentials_only_when_whole(opened_with):
    address = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1:1/v1/credentials"}
    assert opened_with("s3://trades/lake", **address, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="token")
    with pytest.raises(PermissionError, match="AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"):
        opened_with("s3://trades/lake", **address)


@pytest.mark.parametrize("uri", ["abfs://trades/lake", "s3://trades/lake"])
def test_without_credentials_no_client_is_made(uri, monkeypatch):
    monkeypatch.setattr(bucket.os, "environ", {})
    monkeypatch.setattr(bucket, "from_url", None)
    with pytest.raises(PermissionError, match="no credentials; set one of"):
        bucket.open_bucket(uri)


def test_an_unknown_kind_of_store_stops_the_start(settings):
    settings.BUNKERFLOW_LAKE = "ftp://trades/lake"
    assert ["not ftp://" in error.msg for error in checks.run_checks(tags=["bunkerflow"])] == [True]
