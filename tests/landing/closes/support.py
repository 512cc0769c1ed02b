"""A desk that closes its months."""

import csv
import json
import warnings
from zipfile import ZIP_DEFLATED, ZipFile

from tests.landing.deals.desk import note, order


def stem(name, day="2026-08-08", tonnes=500, **changes):
    """A sale at 612, its purchase at 600, and their delivery."""
    shared = {"tradeReference": name, "deliveryDate": day, "quantityMt": tonnes} | changes
    return [order(f"{name}s", **shared), order(f"{name}b", "buy", **shared), note(f"{name}n", **shared)]


def figures(deals, tonnes):
    return {"deals": deals, "totalMt": tonnes, "valueUsd": 612 * tonnes, "marginUsd": 12 * tonnes}


def unpacked(path):
    with ZipFile(path) as pack:
        return {name: pack.read(name) for name in pack.namelist()}


def rows(path, name):
    return list(csv.DictReader(unpacked(path)[name].decode().splitlines()))


class Books:
    def __init__(self, desk, command, folder):
        self.desk, self.api, self.command, self.folder = desk, desk.api, command, folder

    def try_close(self, month, *options, out=None):
        return self.command("close", month, "--out", out or self.folder / f"{month}.zip", *options)

    def close(self, month):
        """Returns the pack, once it has verified to the figures that the API gives."""
        status, _, error = self.try_close(month, "--with-open-items")
        assert status == 0, error
        status, printed, error = self.verify(pack := self.folder / f"{month}.zip", "--json")
        assert status == 0, error
        assert json.loads(printed)["closed"] == self.standing(month)["closed"]
        return pack

    def standing(self, month):
        return self.api.get(f"/closes/{month}").data

    def verifier_keys(self):
        return [each["verifierKey"] for each in self.api.get("/audit/keys").data["items"]]

    def verify(self, pack, *options, key=None):
        return self.command("verify_pack", pack, "--key", key or self.verifier_keys()[0], *options)

    def repacked(self, files):
        with warnings.catch_warnings(action="ignore"), ZipFile(self.folder / "other.zip", "w", ZIP_DEFLATED) as pack:
            for name, content in files.items() if isinstance(files, dict) else files:
                pack.writestr(name, content)
        return self.folder / "other.zip"

    def refusal(self, files):
        status, _, error = self.verify(self.repacked(files))
        assert status == 1
        return error
