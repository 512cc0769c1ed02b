"""The words that cancel a trade, and those that do not."""

from tests.ingestion.values.reading import read, value_or_code


def test_statuses():
    assert (read(status="VOID", quantityMt="lots").payload, read(status="VOID", quantityMt="lots").problems) == (
        None,
        (),
    )
    assert read(status="Confirmed").payload == read(status="NULL").payload == read().payload
    for word in ("storniert", "Draft", "Lost", "Enquiry", "Reversed", False):
        assert value_or_code(read(status=word), "port") == "unknown_status"
    assert read('cancelled_statuses = ["Storniert"]', status="storniert").problems == ()
    assert read('cancelled_statuses = ["true"]', status=True).payload is None
    assert read('live_statuses = ["A"]', status="a").payload
    assert read(status="In\nprogress").payload
    assert value_or_code(read(status=["void"]), "port") == "invalid_text"
