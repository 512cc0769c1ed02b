from bunkerflow.contract import tables
from bunkerflow.contract.fields import FIELDS, OPTIONAL
from landing.api.shapes import PayloadSerializer
from landing.lake import documents, layout
from landing.models import LandedEvent


def test_no_store_lacks_a_field():
    assert not any(field.required for field in OPTIONAL)
    assert set(tables.EVENTS.names) == {field.name for field in LandedEvent._meta.fields} - {"landing"}
    assert len({*layout.SCHEMA.names, *documents.SCHEMA.names}) == len(tables.EVENTS)
    assert list(PayloadSerializer().fields) == [field.name for field in FIELDS]
