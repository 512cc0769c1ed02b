import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

WORKFLOWS = "/admin/orders/workflow/"
MARKUP = "<script>alert(1)</script>"


def member_of(group):
    user = User.objects.create_user(group.lower(), is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def text(response):
    assert response.status_code == 200
    return response.content.decode()


def test_the_timeline_shows_states_steps_and_an_undo_that_fails(orders, carrier):
    carrier.fail("DELETE /bookings")
    orders.saga(MARKUP, destinationAddress=MARKUP, trade={MARKUP: "\ud800"}, simulatePaymentFailure=True)
    stuck, other, viewer = orders.of_saga(MARKUP), orders.reserved(), member_of("Viewer")

    page = text(viewer.get(f"{WORKFLOWS}{stuck['id']}/change/"))
    story = ["WorkflowCreated.v1", "ResourceReserved.v1", stuck["trackingNumber"], "The payment was declined"]
    story += ["WorkflowCompensating.v1", "Undo Failing", "The carrier answered 500", "Pending"]
    assert sorted(story, key=page.index) == story

    failing = text(viewer.get(WORKFLOWS, {"undo": "failing"}))
    assert stuck["id"] in failing
    assert other not in failing
    stock = text(viewer.get("/admin/orders/resource/SGSIN-VLSFO/change/"))
    assert all(shown in stock for shown in ("80 t", "20 t", stuck["id"], other))
    assert all("&lt;script&gt;" in each and MARKUP not in each for each in (page, failing, stock))

    for term in (stuck["id"], stuck["trackingNumber"], "alert"):
        found = text(viewer.get(WORKFLOWS, {"q": term}))
        assert (f"{stuck['id']}/change" in found, other in found) == (True, False)
    assert "SGSIN-VLSFO" in text(viewer.get("/admin/orders/resource/"))


@pytest.mark.parametrize(("action", "status"), [("cancel", "Cancelled"), ("fail", "Failed")])
@pytest.mark.only_on("sqlite")
def test_only_an_operator_can_end_workflows_and_is_asked_first(orders, action, status):
    held, completed, operator = orders.reserved(), orders.reserved(), member_of("Operator")
    orders.do(completed, "complete")
    form = {"action": action, "_selected_action": [held, completed]}

    question = operator.post(WORKFLOWS, form)
    assert f"{action.title()} 1 workflow?" in text(question)
    assert "It does not apply to 1 more" in text(question)
    form["confirmed"] = question.context["fingerprint"]
    member_of("Viewer").post(WORKFLOWS, form)
    assert (orders.get(held)["status"], orders.stock()[0]) == ("Reserved", 80)

    operator.post(WORKFLOWS, form)
    assert (orders.get(held)["status"], orders.stock()[0]) == (status, 90)
