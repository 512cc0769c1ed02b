import pytest

from tests.landing.deals.conftest import desk

__all__ = ["desk"]


@pytest.fixture
def books(desk, command, tmp_path):
    from tests.landing.closes.support import Books  # it imports models, which cannot be loaded any earlier

    return Books(desk, command, tmp_path)
