"""Which trades to list or to find."""

from collections.abc import Callable
from typing import Any

from django import forms

from ingestion import config
from ingestion.monitoring import source_status
from ingestion.values import vessels
from ingestion.values.codes import BadValue
from landing import queries
from landing.console.pages.deals.forms import PeriodForm, text


class SearchForm(forms.Form):
    q = forms.CharField(
        label="Reference, record id, vessel's IMO number or event id", label_suffix="", required=False, max_length=200
    )


class TradesForm(PeriodForm):
    """Its fields have the names of the API's filters."""

    counterparty = text("Counterparty")
    vesselImo = text("Ship's IMO number")
    port = text("Port")
    product = text("Grade")
    sourceSystem = forms.ChoiceField(label="Source", required=False)
    state = forms.ChoiceField(choices=[("", "Current"), ("cancelled", "Cancelled")], required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        names = [status.name for status in source_status.of_all_sources()]
        self.fields["sourceSystem"].choices = [("", "Any"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
        self.order_fields(["from", "to"])

    def clean_vesselImo(self) -> str:
        return self._read("vesselImo", vessels.imo_number)

    def clean_port(self) -> str:
        return self._read("port", config.port_list().code)

    def clean_product(self) -> str:
        return self._read("product", config.current().rules.grade_list.grade)

    def filters(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if value and name != "state"}
        return given | {end: queries.bound(end, given[end].isoformat()) for end in ("from", "to") if end in given}

    def _read(self, name: str, rule: Callable[[str], str]) -> str:
        """Reads a value as a record's would be, so that a port's name is no empty list. What is stored always does."""
        typed: str = self.cleaned_data[name]
        try:
            return typed and rule(typed)
        except BadValue as bad:
            if queries.events({name: typed}).exists():
                return typed
            raise forms.ValidationError(str(bad)) from None
