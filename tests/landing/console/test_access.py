"""Who may see and do what."""

import pytest
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.landing.console.support import PORTS, SPORE, Console, Page, address, open_letter, reject
from tests.support.letters import letters

pytestmark = pytest.mark.only_on("sqlite")

PAGES = [
    *["", "charts/", "messaging/deadletter/", PORTS, "trades/", "trades/history/?source=erp&id=T-0", "sources/"],
    *["ingestion/alias/", "ingestion/pullrun/", "audit/auditentry/"],
    *["lead/", "deals/", "breaks/", "breaks/decisions/", "report/"],
]


def test_a_viewer_sees_every_page_and_a_user_without_a_group_none(api):
    reject(1, port="Spore")
    viewer, nobody = Console("viewer", "Viewer"), Console("nobody")

    for path in [*PAGES, address(open_letter(api))]:
        assert (viewer.get(path).status, nobody.get(path).status) == (200, 403), path
        assert Client().get(f"/admin/{path}").url.startswith("/admin/login/"), path
    assert "bf-button" not in viewer.get(address(open_letter(api))).html


def test_a_viewer_can_change_nothing(api, operator):
    reject(1, port="Spore")
    viewer, letter = Console("viewer", "Viewer"), open_letter(api)

    refused = [
        *(viewer.submit(letter, step, port="SGSIN", reason="No") for step in ("preview", "replay", "discard")),
        viewer.post(PORTS, **SPORE),
        viewer.run(operator.post(PORTS, **SPORE)),
        viewer.post("mend/discard/", reason="No"),
        viewer.post("ingestion/alias/add/", field="port", spelling="Spore", value="SGSIN"),
        viewer.post("sources/pull/", source="erp"),
        viewer.post("sources/acknowledge/", source="erp", through=1),
        viewer.post("upload/", source="erp", step="import", file=SimpleUploadedFile("a.csv", b"a")),
    ]

    assert [page.status for page in refused] == [403] * len(refused)
    assert (letters(api), api.all("/audit")) == ([letter], [])


def test_an_operator_cannot_reach_users_or_keys(operator):
    assert [operator.get(path).status for path in ("auth/user/", "auth/group/", "web/apikey/")] == [403] * 3
    assert "/admin/web/" not in operator.get().html


def test_not_even_a_superuser_edits_the_audit_log_or_deletes_a_letter(api):
    reject(1, port="Spore")
    root, letter = Console("root", is_superuser=True), open_letter(api)
    root.submit(letter, "discard", reason="A test")
    (entry,) = api.all("/audit")

    for path in (f"{entry['id']}/change/", f"{entry['id']}/delete/", "add/"):
        assert root.post(f"audit/auditentry/{path}", post="yes", actor="other").status == 403
    root.post("audit/auditentry/", action="delete_selected", _selected_action=entry["id"], post="yes")
    assert root.post(f"messaging/deadletter/{letter['id']}/delete/", post="yes").status == 403
    assert api.all("/audit") == [entry]
    assert "A test" in root.get("audit/auditentry/", q=f"dead letter {letter['id']}").text


def test_a_new_user_can_log_in_and_each_change_of_rights_is_audited(api):
    root, groups = Console("root", is_superuser=True), dict(Group.objects.values_list("name", "id"))
    password = {"password1": "a long password", "password2": "a long password"}

    root.post("auth/user/add/", username="new", groups=groups["Viewer"], **password)
    assert "Open dead letters" in log_in("new", "a long password").text
    path = f"auth/user/{User.objects.get(username='new').pk}"
    root.post(f"{path}/change/", username="new", is_active="on", is_staff="on", groups=groups["Operator"])
    root.post(f"{path}/password/", usable_password="true", **password)
    root.post(f"{path}/delete/", post="yes")

    trail = api.all("/audit", subject="user new")[::-1]
    assert [each["action"] for each in trail] == ["add", "change", "set password", "delete"]
    assert (trail[1]["before"]["groups"], trail[1]["after"]["groups"]) == (["Viewer"], ["Operator"])


def log_in(name, password):
    return Page(Client().post("/admin/login/", {"username": name, "password": password}, follow=True))


def test_five_wrong_passwords_lock_that_user_out(operator, command):
    Console("other", "Viewer")
    assert [log_in("operator", "mistyped").status for _ in range(5)] == [200, 200, 200, 200, 429]

    assert "for 15 minutes" in log_in("operator", "a long password").text
    assert "Open dead letters" in log_in("other", "a long password").text
    command("axes_reset_username", "operator")
    assert "Open dead letters" in log_in("operator", "a long password").text


def test_the_production_settings_pass_djangos_deployment_check(site):
    checked = site.run("check", "--deploy", "--fail-level", "WARNING", BUNKERFLOW_HTTPS="true")
    assert (checked.returncode, checked.stdout.strip()) == (0, "System check identified no issues (0 silenced)."), (
        checked.stderr
    )
