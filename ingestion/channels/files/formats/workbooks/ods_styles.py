"""What the styles of an .ods file add to its cells."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ingestion.channels.files.formats.workbooks import number_formats
from ingestion.channels.files.tables.sheet import PLAIN, Look

_MOST_ANCESTORS = 20


class Styles:
    def __init__(self) -> None:
        self._styles: dict[str, Element] = {}
        self._looks: dict[str, Look] = {"": PLAIN}

    def add(self, styles: Element) -> None:
        self._styles |= {attribute(style, "name"): style for style in styles}

    def look(self, name: str) -> Look:
        if name not in self._looks:
            lineage = list(self._lineage(name))
            texts = (text for style in lineage for text in style.iterfind("{*}text-properties"))
            lines = (attribute(text, f"text-line-through-{aspect}") for text in texts for aspect in ("style", "type"))
            line = next(filter(None, lines), "none")
            data = next(filter(None, (attribute(style, "data-style-name") for style in lineage)), "")
            self._looks[name] = number_formats.styled(*self._number_format(data), line != "none")
        return self._looks[name]

    def _lineage(self, name: str) -> Iterator[Element]:
        for _ in range(_MOST_ANCESTORS):
            if not name or name not in self._styles:
                return
            yield self._styles[name]
            name = attribute(self._styles[name], "parent-style-name")

    def _number_format(self, name: str) -> tuple[str, int, bool]:
        style = self._styles.get(name) if name else None
        if style is None:
            return "", 0, False
        # A format with several sections refers to the one for numbers above zero first.
        if (first := style.find("{*}map")) is not None:
            style = self._styles.get(attribute(first, "apply-style-name"), style)
        if (number := style.find("{*}number")) is None:
            return "", 0, False
        label = " ".join("".join(map(_shown, style)).split())
        digits = int(attribute(number, "min-integer-digits") or 0)
        is_scaled = style.tag.endswith("}percentage-style") or attribute(number, "display-factor") not in ("", "1")
        return label, digits if digits > 1 else 0, is_scaled


def attribute(element: Element, name: str) -> str:
    """By its name without the namespace, or blank."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _shown(part: Element) -> str:
    if part.tag.endswith("}currency-symbol"):
        locale = f"{attribute(part, 'language')}-{attribute(part, 'country')}"
        return number_formats.currency(part.text or "", locale)
    return part.text or "" if part.tag.endswith("}text") else " "
