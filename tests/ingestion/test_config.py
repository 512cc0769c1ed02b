import pytest
from django.core.exceptions import ImproperlyConfigured

from ingestion import config


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[sources.erp]\ndecmal = ","', "sources.erp.decmal: unknown key"),
        ('[source.erp]\ndecimal = ","', "source: unknown key"),
        ('[sources.erp]\ndecimal = ";"', "sources.erp.decimal"),
        ('[sources.erp]\ntimezone = "Europe/Aarhus"', "sources.erp.timezone"),
        ('[sources.erp]\ntimezone = "Europe"', "sources.erp.timezone"),
        ('[sources.erp]\nfields = { quantity = "Menge" }', "unknown key quantity"),
        ('[sources.erp]\nfields = { port = "$.[" }', "not a valid JSONPath"),
        ('[sources."my erp"]', "'my erp' cannot name a source"),
        ("[sources.erp]\n[sources.ERP]", "same name"),
        ('[rules]\ngrade_spellings = { x = "JET" }', "JET"),
        ("[sources.erp", "line 1|end of document"),
    ],
)
def test_a_mistake_stops_the_start_by_name(configure, text, named):
    configure(text)
    with pytest.raises(ImproperlyConfigured, match=named):
        config.check()


def test_a_named_file_must_exist(settings, tmp_path):
    settings.BUNKERFLOW_CONFIG = str(tmp_path / "absent.toml")
    with pytest.raises(ImproperlyConfigured, match=r"absent\.toml: No such file"):
        config.check()


def test_a_file_saved_by_notepad_is_read(configure):
    configure('\ufeff[sources.ERP]\r\ndecimal = ","\r\n')
    assert config.current().source("erp").decimal == ","


def test_the_port_list_can_be_replaced(settings, tmp_path):
    settings.BUNKERFLOW_PORTS = tmp_path / "ports.csv"
    settings.BUNKERFLOW_PORTS.write_text("Change,Country,Location,Name\n,DK,ZZ9,Nyhavn\n,DK,,.DENMARK\n")
    assert config.port_list().code("DKZZ9") == "DKZZ9"
    with pytest.raises(ValueError, match="not a UN/LOCODE"):
        config.port_list().code("SGSIN")

    settings.BUNKERFLOW_PORTS = tmp_path / "other.csv"
    settings.BUNKERFLOW_PORTS.write_text("code,name\n")
    with pytest.raises(ImproperlyConfigured, match="lacks the columns country, location"):
        config.check()
