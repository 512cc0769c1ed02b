from pathlib import Path

import pytest

CONFIG = (Path(__file__).parent / "cases/deals.toml").read_text()


@pytest.fixture
def desk(api, configure):
    from tests.landing.deals.desk import Desk  # it imports models, which cannot be loaded any earlier

    configure(CONFIG)
    return Desk(api)
