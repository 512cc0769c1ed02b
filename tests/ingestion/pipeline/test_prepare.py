"""Any JSON at all is read or rejected."""

import json

from hypothesis import given
from hypothesis import strategies as st

from ingestion.pipeline.parsing import parse_record
from ingestion.values import names
from tests.ingestion.values.reading import prepared
from tests.support.trades import BASE

any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("0123456789.,-/:TZ+ eE"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(names.FIELDS)), any_json, max_size=4))
def test_no_value_makes_the_pipeline_raise_or_say_something_unstorable(changes):
    candidate = prepared(parse_record("s", json.dumps(BASE | changes).encode(), "test"))
    assert candidate.problems or candidate.record_id
    assert all(problem.message.isprintable() for problem in candidate.problems)
