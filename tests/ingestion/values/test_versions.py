"""Comparing and storing source versions."""

from datetime import UTC, datetime

import pytest

from ingestion.values import versions

EARLY, LATE = datetime(2026, 8, 1, tzinfo=UTC), datetime(2026, 8, 1, 0, 0, 0, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("one", "other", "order"),
    [(9, 10, -1), (0, 0, 0), (LATE, EARLY, 1), (1, EARLY, None), (1, None, None), (None, None, None)],
)
def test_versions_compare_only_with_their_own_kind(one, other, order):
    assert versions.compare(one, other) == order


@pytest.mark.parametrize(("version", "text"), [(None, ""), (0, "0"), (LATE, "2026-08-01T00:00:00.000001+00:00")])
def test_a_version_is_stored_as_text_and_read_back(version, text):
    assert (versions.to_text(version), versions.from_text(text)) == (text, version)
