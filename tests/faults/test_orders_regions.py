"""Three real servers sell one stock while their links are cut and healed, and they are killed and restored."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import permutations

import pytest
import requests

from tests.support.orders import STOCK, Orders, scripted_carrier
from tests.support.programs import eventually
from tests.support.site import Site

pytestmark = pytest.mark.only_on("sqlite")

NAMES = ("sg", "nl", "us")


@pytest.fixture
def cut():
    """The links that are down, each as the set of its two ends."""
    return []


@pytest.fixture
def sites(tmp_path, cut):
    def link(ends, target, method, path, headers, body):
        with suppress(requests.RequestException):
            if ends not in cut:
                reply = target.api.request(method, path, body, {"X-Api-Key": headers["X-Api-Key"]})
                return reply.status, reply.content
        return None

    with ExitStack() as stack:
        sites = {name: stack.enter_context(Site(tmp_path / name)) for name in NAMES}
        lines = {name: ["[region]", f'name = "{name}"', "sync_seconds = 0.3"] for name in NAMES}
        for name, peer in permutations(NAMES, 2):
            url = stack.enter_context(scripted_carrier(partial(link, {name, peer}, sites[peer])))
            lines[name].append(f'peers.{peer} = {{ url = "{url}", key_env = "BUNKERFLOW_API_KEYS" }}')
        for name, site in sites.items():
            site.configure("\n".join(lines[name]))
        yield sites


@pytest.mark.long
def test_three_regions_never_sell_more_than_there_is(sites, cut, tmp_path):
    def serve(*names):
        with ThreadPoolExecutor() as pool:
            return dict(zip(names, pool.map(lambda name: sites[name].serve(), names), strict=True))

    def agree_on(expected):
        for site in sites.values():
            eventually(lambda site=site: shares(site) == expected)

    def shares(site):
        regions = site.api.get(f"/api/v1/resources/{STOCK}").json.get("data", {}).get("regions", {})
        return {name: (share["available"], share["reserved"]) for name, share in regions.items()}

    def sell(region, tonnes):
        return region.reserve(region.create(), tonnes).status

    servers, (sg, nl, us) = serve(*NAMES), (Orders(site.api) for site in sites.values())
    sg.put_stock(100)
    assert (
        sg.api.post(f"/api/v1/resources/{STOCK}/transfer", {"correlationId": "t", "to": "nl", "quantity": 30}).status
        == 200
    )
    agree_on({"sg": (70, 0), "nl": (30, 0), "us": (0, 0)})
    assert sell(us, 10) == 200

    cut += [{"sg", "nl"}, {"sg", "us"}, {"nl", "us"}]
    assert [sell(sg, 61), sell(sg, 20), sell(nl, 31), sell(nl, 10), sell(us, 1)] == [409, 200, 409, 200, 409]
    servers["sg"].kill_9()
    servers["nl"].kill_9()
    home, backup = sites["sg"].folder / "data", tmp_path / "backup"
    shutil.copytree(home, backup)
    servers |= serve("sg", "nl")
    assert [sell(sg, 25), sell(nl, 5)] == [200, 200]

    cut[:] = [{"sg", "us"}]
    agree_on({"sg": (15, 45), "nl": (15, 15), "us": (0, 10)})

    servers["sg"].kill_9()
    shutil.rmtree(home)
    shutil.copytree(backup, home)
    cut.append({"sg", "nl"})
    serve("sg")
    assert sell(sg, 1) == 503
    cut.clear()
    eventually(lambda: sg.api.metric("bunkerflow_region_stopped") == 0)
    agree_on({"sg": (15, 45), "nl": (15, 15), "us": (0, 10)})

    with ThreadPoolExecutor(6) as pool:
        sold = 5 * list(pool.map(partial(sell, tonnes=5), [sg, nl, us] * 3)).count(200)
    assert 15 <= sold <= 30
    for site in sites.values():
        total = {"available": 30 - sold, "reserved": 70 + sold, "consumed": 0}
        eventually(lambda site=site, total=total: site.api.get(f"/api/v1/resources/{STOCK}").data["total"] == total)
