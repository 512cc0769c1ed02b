"""Units of quantity, by their usual spellings."""

from ingestion.values.text import name_key

TONNES, KILOGRAMS, CUBIC_METRES = "MT", "kg", "m3"
TONS = "tons"
"""Metric, short or long: SAP's TON is the short one."""

_SPELLINGS = {
    TONNES: "mt mts t to tne tonne tonnes tonnen mton mtons metricton metrictons metrictonne metrictonnes 吨 公吨",
    TONS: "ton tons",
    KILOGRAMS: "kg kgs kgm kilo kilos kilogram kilograms kilogramm kilogramme kilogrammes кг 千克 公斤 キログラム",
    CUBIC_METRES: "m3 cbm cum mtq cubicmetre cubicmetres cubicmeter cubicmeters 立方米",
    "barrels": "bbl bbls bll barrel barrels",
    "litres": "l lt lts ltr ltrs l15 litre litres liter liters 公升 リットル",
    "kilolitres": "kl kilolitre kilolitres kiloliter kiloliters",
    "gallons": "gal gals gll usg usgal gallon gallons usgallon usgallons",
    "pounds": "lb lbs lbr pound pounds",
    "short tons": "st stn shortton shorttons",
    "long tons": "ltn longton longtons",
    "kilotonnes": "kt kmt kilotonne kilotonnes",
    "energy": "mmbtu mwh kwh gj",
    "pieces": "ea pc pcs drum drums",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_ALSO_OTHER_THINGS = {"t", "to", "l", "lt", "st", "stn", "kl", "kt", "gj", "ea", "pc", "lb", "ltn", "pcs"}


def unit_of(text: str) -> str | None:
    """The unit that the whole text names, where a unit is expected."""
    return _UNITS.get(name_key(text))


def evident_unit_of(text: str) -> str | None:
    """The same where the text may be anything: `L` is also a size, and `KL` a city."""
    key = name_key(text)
    return None if key in _ALSO_OTHER_THINGS else _UNITS.get(key)
