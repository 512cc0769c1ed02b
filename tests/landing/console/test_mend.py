"""Many letters at once, and aliases, in the admin."""

import pytest

from landing.console.pages import mend
from tests.landing.console.support import PORTS, SPORE, Console, reject
from tests.support.letters import current, deliver, letters
from tests.support.trades import trade

sqlite_only = pytest.mark.only_on("sqlite")


def test_a_run_goes_in_rounds_and_takes_only_what_was_previewed(api, operator, monkeypatch):
    monkeypatch.setattr(mend, "LETTERS_PER_ROUND", 8)
    reject(2, port="Spore", vesselImo="1")
    reject(23, 2, port="Spore")
    reject(1, source="desk", port="Spore")

    preview = operator.post(PORTS, fix="set", target="port", new_value="SGSIN")
    assert "Would pass 23 23 accepted Would still fail 2" in preview.text
    assert current(api) == {}
    reject(1, 99, port="Rdam")

    trial = operator.run(preview, "trial")
    assert ("Run the other 15" in trial.text, "data-continues" in trial.html, len(current(api))) == (True, False, 8)
    first_round = operator.run(trial)
    assert "data-continues" in first_round.html
    assert "Finished Resolved 23 23 accepted Still failing 2" in operator.run(first_round).text
    assert [each["sourceRecordId"] for each in letters(api, state="open")] == ["T-0", "T-1", "T-0", "T-99"]


@sqlite_only
def test_a_second_operator_is_told_what_the_first_has_done(api, operator):
    reject(12, port="Spore")
    other = Console("other", "Operator")
    mine, theirs = operator.post(PORTS, **SPORE), other.post(PORTS, **SPORE)

    operator.run(mine, "trial")
    finished = other.run(theirs)

    assert "Resolved 2" in finished.text
    assert "closed in the meantime" in finished.text
    assert "Resolved 0" in operator.run(mine).text
    assert (len(api.all("/events")), len(api.all("/aliases"))) == (12, 1)


@sqlite_only
def test_a_run_stops_if_its_alias_has_been_given_another_meaning(api, operator):
    reject(1, port="Spore")
    preview = operator.post(PORTS, **SPORE)
    api.post("/aliases", {"field": "port", "spelling": "spore", "value": "NLRTM", "sourceSystem": "erp"})

    assert "The run has stopped" in operator.run(preview).text
    assert "This run is not known" in operator.post("mend/run/", run="stale").text
    assert current(api) == {}


@sqlite_only
def test_setting_one_value_over_several_must_be_asked_for(api, operator):
    reject(3, port="Spore")
    reject(1, 3, port="Rdam")
    fix = {"fix": "set", "target": "port", "new_value": "SGSIN"}

    refused = operator.post(PORTS, **fix)
    assert ("different values with one" in refused.text, 'name="run"' in refused.html) == (True, False)
    assert "Would pass 4" in operator.post(PORTS, **fix, replaces_several="on").text
    narrowed = operator.post(f"{PORTS}&value=spore", **fix)
    assert "different values" not in narrowed.text
    operator.run(narrowed)
    assert set(current(api)) == {"T-0", "T-1", "T-2"}


@sqlite_only
def test_the_overview_leads_to_the_fix_for_ambiguous_numbers(api, operator):
    reject(2, quantityMt="1,250")
    path = operator.get().link("Choose the mark")

    assert 'value="decimal" checked' in operator.get(path).html
    assert "This is needed" in operator.post(path, fix="decimal").text
    operator.run(operator.post(path, fix="decimal", decimal="."))
    assert current(api) == {"T-0": 1250, "T-1": 1250}


def test_letters_are_found_in_the_list_and_discarded_together(api, operator):
    reject(3, port="Spore", counterparty="Test Fuels")
    reject(1, 3, vesselImo="1")
    ids = [each["id"] for each in letters(api)]

    def listed(**query):
        return [letter.pk for letter in operator.get("messaging/deadletter/", **query).context["cl"].result_list]

    assert listed(q="Test Fuels") == listed(field="port", code="invalid_locode", state="open") == ids[2::-1]
    assert listed(field="port", code="invalid_imo") == []
    chosen = operator.post("messaging/deadletter/", action="mend", _selected_action=ids[:2])
    assert "2 open letters" in chosen.text
    assert "Nothing was discarded" in operator.post(f"mend/discard/?ids={ids[0]}").text
    assert "Discarded 2" in operator.post(f"mend/discard/?q=Test+Fuels&through={ids[1]}", reason="Tests").text
    assert [each["state"] for each in letters(api)] == ["discarded", "discarded", "open", "open"]


@sqlite_only
def test_an_alias_is_added_changed_and_removed_with_a_trail(api, operator):
    reject(2, port="Spore")
    alias = {"field": "port", "spelling": "Spore", "source": ""}

    assert "is the name of a port" in operator.post("ingestion/alias/add/", **alias, value="Singapore").text
    added = operator.post("ingestion/alias/add/", **alias, value="nl rtm")
    assert "2 open letters" in operator.get(added.link("Replay them")).text
    assert "already an alias" in operator.post("ingestion/alias/add/", **alias, value="NLRTM").text
    path = f"ingestion/alias/{api.all('/aliases')[0]['id']}"
    operator.post(f"{path}/change/", **alias, value="SGSIN")
    deliver(trade(tradeReference="next", port="SPORE"))
    operator.post(f"{path}/delete/", post="yes")

    assert (current(api, "port"), api.all("/aliases")) == ({"next": "SGSIN"}, [])
    trail = [(each["action"], (each["before"] or {}).get("value")) for each in api.all("/audit", actor="operator")]
    assert trail == [("delete", "SGSIN"), ("change", "NLRTM"), ("add", None)]


def test_a_trial_that_is_sent_twice_lands_ten_and_says_so(api, operator):
    reject(25, port="Spore")
    preview = operator.post(PORTS, **SPORE)

    operator.run(preview, "trial")
    again = operator.run(preview, "trial")

    assert (len(current(api)), "10 of 25 replayed" in again.text, "Run the other 15" in again.text) == (10, True, True)
    assert "Finished Resolved 25" in operator.run(again).text


@sqlite_only
@pytest.mark.parametrize("page", ["trial", "preview"])
def test_a_page_left_open_does_not_bring_back_a_deleted_alias(api, operator, page):
    reject(12, port="Spore")
    pages = {"preview": operator.post(PORTS, **SPORE)}
    pages["trial"] = operator.run(pages["preview"], "trial")
    operator.post(f"ingestion/alias/{api.all('/aliases')[0]['id']}/delete/", post="yes")

    assert "removed or changed since the preview" in operator.run(pages[page]).text
    assert (api.all("/aliases"), len(current(api))) == ([], 10)
    assert "Resolved 2" in operator.run(operator.post(PORTS, **SPORE)).text


@sqlite_only
def test_an_alias_is_for_the_one_source_that_its_letters_have(api, operator):
    reject(1, port="Spore")

    operator.run(operator.post("mend/?field=port", **SPORE))

    assert [alias["sourceSystem"] for alias in api.all("/aliases")] == ["erp"]


@sqlite_only
def test_conflicts_are_applied_only_from_their_own_group(api, operator):
    reject(1, quantityMt="100", sourceVersion=1)
    reject(1, quantityMt="9999", sourceVersion=1)
    reject(1, 1, quantityMt="1,250")

    operator.run(operator.post("mend/?source=erp", fix="decimal", decimal="."))
    assert current(api) == {"T-0": 100, "T-1": 1250}
    operator.run(operator.post("mend/?source=erp&code=version_conflict", fix="replay"))
    assert current(api)["T-0"] == 9999


@sqlite_only
def test_discarded_letters_are_reopened_alone_or_together(api, operator):
    reject(3, port="Spore")
    operator.post("mend/discard/", reason="By mistake")
    first, *others = letters(api)

    assert Console("viewer", "Viewer").submit(first, "reopen").status == 403
    assert "Reopened." in operator.submit(first, "reopen").text
    ids = [first["id"], others[0]["id"]]
    assert "Reopened 1 " in operator.confirm("messaging/deadletter/", action="reopen", _selected_action=ids).text
    assert [each["state"] for each in letters(api)] == ["open", "open", "discarded"]
