"""Which letters a bulk repair is about, and what it does to them."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from bunkerflow.contract.problems import quote
from ingestion.models import Alias
from ingestion.pipeline import mappings
from ingestion.repair import aliases
from ingestion.repair.advice import Fix
from ingestion.repair.edits import NO_EDIT, RECORD_ID, Edit
from ingestion.repair.selection import MIXED_CURRENCIES, Selection
from ingestion.values import names
from landing.console.pages.letter_forms import DATE_ORDERS, DECIMAL_MARKS

_MOST_VALUES = 12
_MEANINGS = {"port": "A UN/LOCODE", "product": "A grade"}


def _settable() -> list[tuple[str, str]]:
    fields = names.ALL_FIELDS if mappings.with_documents().documents else names.FIELDS
    return [(name, name) for name in fields if name != RECORD_ID]


def _text(label: str | None = None, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=200, **options)


class SelectionForm(forms.Form):
    """A filter, read from the query, under the names that the list of dead letters uses."""

    source = _text()
    kind = _text()
    field = _text()
    code = _text()
    value = _text()
    q = _text()
    ids = forms.CharField(required=False, validators=[RegexValidator(r"\A[0-9]{1,18}(,[0-9]{1,18})*\Z")])
    through = forms.IntegerField(required=False)

    def selection(self) -> Selection:
        given = self.cleaned_data
        return Selection(
            **{name: given[name] for name in ("source", "kind", "field", "code", "value")},
            search=given["q"],
            ids=tuple(map(int, filter(None, given["ids"].split(",")))),
            through=given["through"] or 0,
        )


class FixForm(forms.Form):
    """Holds the inputs of every fix. Only those of the chosen one count."""

    fix = forms.ChoiceField(choices=[(fix, fix) for fix in Fix if fix is not Fix.REVIEW])
    spelling = _text("The source writes")
    meaning = _text("It stands for")
    everywhere = forms.BooleanField(label="For every source", required=False)
    target = forms.ChoiceField(label="Field", choices=_settable, required=False)
    new_value = _text("New value")
    replaces_several = forms.BooleanField(label="Replace them all", required=False)
    decimal = forms.ChoiceField(label="Decimal mark", choices=[("", ""), *DECIMAL_MARKS], required=False)
    date_order = forms.ChoiceField(label="Order of dates", choices=[("", ""), *DATE_ORDERS], required=False)

    def __init__(self, selection: Selection, data: Any, initial: dict[str, str]) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self._selection = selection
        self.offers_alias = selection.field in Alias.Field.values
        self.fields["meaning"].widget.attrs["placeholder"] = _MEANINGS.get(selection.field, "")
        self.only_source = selection.only_source() if self.offers_alias else ""
        self.overwrites_several = False
        self.edit = NO_EDIT
        self.alias: Alias | None = None

    def clean(self) -> None:
        if self.errors:
            return
        match self.cleaned_data["fix"]:
            case Fix.ALIAS if self.offers_alias:
                self.alias = self._alias()
            case Fix.ALIAS:
                raise ValidationError("Only ports and grades have aliases.")
            case Fix.SET:
                self.edit = self._setting(self._needed("target"), self._needed("new_value"))
            case Fix.DECIMAL:
                self.edit = Edit(decimal=self._needed("decimal"))
            case Fix.DATE_ORDER:
                self.edit = Edit(date_order=self._needed("date_order"))

    def _needed(self, name: str) -> Any:
        if not (value := self.cleaned_data[name]):
            raise ValidationError({name: "This is needed."})
        return value

    def _setting(self, field: str, value: str) -> Edit:
        """Makes the edit that sets one field.

        One value is seldom right for records that have different ones, so that must be asked for.
        """
        edit = Edit({field: value})
        if self._selection.mixes_currencies(edit):
            raise ValidationError({"new_value": MIXED_CURRENCIES.message})
        replaced = self._selection.spellings(field)
        self.overwrites_several = len(replaced) > 1
        if self.overwrites_several and not self.cleaned_data["replaces_several"]:
            listed = ", ".join(f"{quote(old)} ({count:,})" for old, count in replaced.most_common(_MOST_VALUES))
            raise ValidationError({"replaces_several": f"This would replace different values with one: {listed}."})
        return edit

    def _alias(self) -> Alias:
        spelling, meaning = self._needed("spelling"), self._needed("meaning")
        source = "" if self.cleaned_data["everywhere"] else self.only_source
        try:
            return aliases.checked(self._selection.field, spelling, meaning, source)
        except ValidationError as error:
            raise ValidationError({"meaning" if "value" in error.error_dict else "spelling": error.messages}) from None
