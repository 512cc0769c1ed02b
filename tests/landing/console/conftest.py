import pytest


@pytest.fixture
def operator(db):
    from tests.landing.console.support import Console  # pytest may load this file before Django is set up

    return Console("operator", "Operator")
