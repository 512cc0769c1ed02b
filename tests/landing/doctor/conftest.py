import pytest


@pytest.fixture
def doctor(command):
    """Returns each check's `status: message` by its name. No report may hold the tests' secret."""

    def run(*arguments):
        ran = command("doctor", "--json", *arguments)
        found = {each["name"]: f"{each['status']}: {each['message']}" for each in ran.json["checks"]}
        assert (ran.status == 0) == ran.json["ok"] == (not any(each.startswith("failed") for each in found.values()))
        assert "hunter" not in ran.output + ran.error
        return found

    return run
