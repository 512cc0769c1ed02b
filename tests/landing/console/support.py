"""The admin without a browser, as a user of some group."""

import re
from html import unescape

from django.contrib.auth.models import Group, User
from django.test import Client

from tests.support.letters import deliver, letters
from tests.support.trades import trade

PORTS = "mend/?source=erp&kind=record&field=port&code=invalid_locode"
SPORE = {"fix": "alias", "spelling": "Spore", "meaning": "SGSIN"}


class Page:
    def __init__(self, response):
        self.status, self.context = response.status_code, response.context
        self.html = response.content.decode()

    @property
    def text(self):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.html.partition('id="main"')[2] or self.html)).split())

    def input(self, name):
        return unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])

    def link(self, text):
        return unescape(re.search(rf'href="/admin/([^"]*)"[^>]*>{text}<', self.html)[1])


class Console:
    def __init__(self, name, group=None, **flags):
        self.user = User.objects.create_user(name, password="a long password", is_staff=True, **flags)
        self.user.groups.set(Group.objects.filter(name=group))
        self.client = Client()
        self.client.force_login(self.user, "django.contrib.auth.backends.ModelBackend")

    def get(self, path="", **query):
        return Page(self.client.get(f"/admin/{path}", query or None, follow=True))

    def post(self, path, **form):
        return Page(self.client.post(f"/admin/{path}", form, follow=True))

    def confirm(self, path, **form):
        """Runs an action on a list, and answers its question with yes."""
        return self.post(path, confirmed=self.post(path, **form).input("confirmed"), **form)

    def submit(self, letter, step="replay", **form):
        return self.post(address(letter), step=step, seen_code=letter["code"], **form)

    def run(self, page, step="rest"):
        return self.post("mend/run/", run=page.input("run"), step=step)


def address(letter):
    return f"messaging/deadletter/{letter['id']}/change/"


def reject(count, first=0, source="erp", **changes):
    deliver(*(trade(tradeReference=f"T-{n}", **changes) for n in range(first, first + count)), source=source)


def open_letter(api):
    (letter,) = letters(api, state="open")
    return letter
