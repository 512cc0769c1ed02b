"""The form on which a person says which column is which."""

from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from typing import Any, NamedTuple
from zoneinfo import available_timezones

from django import forms
from django.http import QueryDict

from bunkerflow.contract.printable import of_value
from bunkerflow.contract.problems import Problem
from ingestion.channels.files.mapping.proposing import BASIS, Proposal
from ingestion.channels.files.options import known_timezone
from ingestion.config import mapping
from ingestion.config.mapping import Settings
from ingestion.config.source import known_encoding
from ingestion.values import names
from ingestion.values.sides import read_side
from landing.console.pages.letter_forms import DATE_ORDERS, DECIMAL_MARKS
from landing.console.pages.upload.checked_field import CheckedField

PREFIX = "map"

_LABELS = {
    "tradeReference": "Reference",
    "vesselImo": "IMO number",
    "port": "Port",
    "product": "Grade",
    "quantityMt": "Quantity",
    "priceUsdPerMt": "Price per tonne",
    "counterparty": "Counterparty",
    "tradedAtUtc": "Date",
    "tradeTime": "Time of day",
    "unit": "Unit of quantity",
    "density": "Density",
    "currency": "Currency",
    "fxRateToUsd": "Dollars per unit of currency",
    "status": "Status",
    "sourceVersion": "Version",
    "side": "Buy or sell",
    "deliveryDate": "Delivery date",
    "customer": "Customer",
    "quantityMinMt": "Least quantity",
    "quantityMaxMt": "Most quantity",
    "bdnNumber": "BDN number",
    "sulphurPercent": "Sulphur %",
    "invoiceNumber": "Invoice number",
    "invoiceType": "Invoice type",
    "amountUsd": "Line amount",
}
_FIXED_NUMBERS = ("priceUsdPerMt", "density", "fxRateToUsd", "sulphurPercent")
_FIXED_TEXTS = ("vesselImo", "port", "product", "counterparty", "unit", "currency", "status", "side", "invoiceType")
"""A reference, a quantity or a date that held for every file to come would be wrong next month."""
_DOCUMENTS = [("", "Trades"), ("order", "Orders"), ("delivery", "Delivery notes"), ("invoice", "Invoices")]
_UNDECLARED = [("", "As each file shows")]
_WORD_LISTS = {
    "cancelled_statuses": "Statuses that cancel",
    "live_statuses": "Statuses that stand",
    "fees": "Products that are fees",
    "credit_types": "Types that are credits",
}
_ID_PARTS = ("id_1", "id_2", "id_3")
_SAMPLES, _SAMPLE_LENGTH = 3, 24


class Row(NamedTuple):
    field: str
    column: forms.BoundField
    fixed: forms.BoundField | None
    is_needed: bool
    is_suggested: bool


class BasisForm(forms.Form):
    """What must be known before the columns can be shown."""

    document = forms.ChoiceField(label="The file lists", choices=_DOCUMENTS, required=False)
    sheet = forms.CharField(label="Only this sheet", required=False, max_length=200, help_text="Blank for every sheet.")
    encoding = CheckedField(
        known_encoding,
        required=False,
        widget=forms.TextInput({"list": "encodings"}),
        help_text="If the letters look wrong, such as cp1251.",
    )

    def settings(self) -> Settings:
        self.is_valid()
        return {key: self.cleaned_data[key] for key in BASIS if self.cleaned_data.get(key)}


class MappingForm(BasisForm):
    decimal = forms.ChoiceField(label="Decimal mark", choices=_UNDECLARED + DECIMAL_MARKS, required=False)
    date_order = forms.ChoiceField(label="Order of dates", choices=_UNDECLARED + DATE_ORDERS, required=False)
    timezone = CheckedField(
        known_timezone,
        label="Time zone",
        required=False,
        widget=forms.TextInput({"list": "time-zones"}),
        help_text="Of times without an offset. Blank for UTC.",
    )
    short_rows = forms.BooleanField(label="Rows leave out their last cells if those are blank", required=False)
    ignore = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, proposal: Proposal, data: QueryDict | None) -> None:
        """It takes the data only if they were entered for the same source, kind of document and columns."""
        self.proposal, settings = proposal, proposal.settings
        self.token = sha256(ascii((proposal.source, proposal.document, *proposal.columns)).encode()).hexdigest()
        if not (data and proposal.columns and data.get(f"{PREFIX}-token") == self.token):
            data = None
        super().__init__(data, prefix=PREFIX, label_suffix="")
        self.targets = [field for field in names.fields_of(proposal.document) if field != "sourceRecordId"]
        self._choices = [(name, _with_samples(name, values)) for name, values in proposal.columns.items()]
        for field in self.targets:
            self._add_field(field)
        for place, part in enumerate(_ID_PARTS):
            blank = "Nothing more" if place else "Choose a column" if proposal.document else "The reference"
            self.fields[part] = self._column_choice(f"Id, part {place + 1}", blank)
        for key, label in _WORD_LISTS.items():
            if key.endswith("statuses") or proposal.document == "invoice":
                self.fields[key] = forms.CharField(label=label, required=False, help_text="With commas between.")
        for key in BASIS:
            self.fields[key].widget.attrs["data-redraws"] = ""
        self.offer_to_ignore(
            [*proposal.columns, *settings.get("ignore", ()), *(data.getlist(f"{PREFIX}-ignore") if data else ())]
        )
        self.initial = _as_values(settings)
        self._lock()

    def offer_to_ignore(self, found: list[str]) -> None:
        field: Any = self.fields["ignore"]
        offered = dict.fromkeys([*(name for name, _ in field.choices), *filter(None, found)])
        field.choices = [(name, name) for name in offered if name in self.proposal.columns or not names.is_path(name)]

    def clean(self) -> None:
        if side := self.cleaned_data.get("fixed_side"):
            try:
                read_side(side)
            except ValueError as error:
                self.add_error("fixed_side", str(error))
        for problem in list(self.proposal.problems(self.settings())):
            self.blame(problem)

    def blame(self, problem: Problem) -> None:
        self.add_error(problem.field if problem.field in self.targets else _ID_PARTS[0], problem.message)

    def settings(self) -> Settings:
        said = {name: value for name, value in self.cleaned_data.items() if value and not self.fields[name].disabled}
        return {key: said[key] for key in (*BASIS, "decimal", "date_order", "timezone", "ignore") if key in said} | {
            "id": list(dict.fromkeys(said[part] for part in _ID_PARTS if part in said)),
            "short_rows": "short_rows" in said and "pad",
            **{key: [word for each in said.get(key, "").split(",") if (word := each.strip())] for key in _WORD_LISTS},
            "fields": {field: said[field] for field in self.targets if field in said},
            "defaults": {field: said[f"fixed_{field}"] for field in self.targets if f"fixed_{field}" in said},
        }

    @property
    def rows(self) -> list[Row]:
        """Those that are needed or in use."""
        return [row for row in self._rows() if _is_in_use(row)]

    @property
    def spare_rows(self) -> list[Row]:
        return [row for row in self._rows() if not _is_in_use(row)]

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        groups = {
            "basis": BASIS,
            "id": _ID_PARTS,
            "writing": ("decimal", "date_order", "timezone"),
            "rare": (*_WORD_LISTS, "short_rows"),
        }
        return {group: [self[name] for name in own if name in self.fields] for group, own in groups.items()}

    @property
    def has_locked(self) -> bool:
        return any(field.disabled for field in self.fields.values())

    @property
    def time_zones(self) -> list[str]:
        return sorted(available_timezones())

    def _rows(self) -> Iterator[Row]:
        proposal, needed = self.proposal, names.needed(self.proposal.document)
        suggested = dict(proposal.settings.get("fields", {}).items() - proposal.kept.get("fields", {}).items())
        for field in self.targets:
            column, fixed = self[field], self[name] if (name := f"fixed_{field}") in self.fields else None
            is_suggested = not (self.is_bound or column.field.disabled) and field in suggested
            yield Row(field, column, fixed, field in needed, is_suggested)

    def _add_field(self, field: str) -> None:
        label = _LABELS.get(field, field)
        self.fields[field] = self._column_choice(label, "No column")
        options: dict[str, Any] = {"label": f"Fixed value for {label}", "required": False}
        options["widget"] = forms.TextInput({"aria-label": options["label"], "placeholder": "or a fixed value"})
        if field in _FIXED_NUMBERS:
            self.fields[f"fixed_{field}"] = _NumberField(min_value=Decimal(0), max_digits=20, **options)
        elif field in _FIXED_TEXTS:
            self.fields[f"fixed_{field}"] = forms.CharField(max_length=200, **options)

    def _column_choice(self, label: str, blank: str) -> forms.ChoiceField:
        return forms.ChoiceField(label=label, choices=[("", blank), *self._choices], required=False)

    def _lock(self) -> None:
        """Shows what the configuration file says in place of a choice."""
        configured = mapping.settings_of(self.proposal.configured)
        spoken = {*configured.get("fields", ()), *configured.get("defaults", ())}
        locked = {*configured, *spoken, *(f"fixed_{field}" for field in spoken)} - {"ignore"}
        values = _as_values(configured)
        for name in self.fields.keys() & {*locked, *(_ID_PARTS if self.proposal.is_id_configured else ())}:
            field, self.initial[name] = self.fields[name], values.get(name)
            field.disabled, field.help_text = True, "Set in the configuration file."
            if name in (*self.targets, *_ID_PARTS) and isinstance(field, forms.ChoiceField):
                field.choices = [(values.get(name, ""), values.get(name, "As configured"))]


class _NumberField(forms.DecimalField):
    """It is saved as a number, so that the file's own decimal mark has no bearing on it."""

    def to_python(self, value: Any) -> Any:
        if "," in str(value):
            raise forms.ValidationError("Write it with a decimal point and no thousands mark, as in 1.085.")
        return super().to_python(value)


def _as_values(settings: Settings) -> dict[str, Any]:
    return {
        **settings,
        **settings.get("fields", {}),
        **{f"fixed_{field}": value for field, value in settings.get("defaults", {}).items()},
        **dict(zip(_ID_PARTS, settings.get("id", ()), strict=False)),
        **{key: ", ".join(settings.get(key, ())) for key in _WORD_LISTS},
        "short_rows": settings.get("short_rows") == "pad",
    }


def _with_samples(name: str, values: list[str]) -> str:
    samples = [each if len(each) <= _SAMPLE_LENGTH else f"{each[:_SAMPLE_LENGTH]}…" for each in dict.fromkeys(values)]
    return f"{name}: {of_value(' · '.join(samples[:_SAMPLES])) or '(blank)'}"


def _is_in_use(row: Row) -> bool:
    return row.is_needed or any(each.value() or each.errors for each in (row.column, row.fixed) if each is not None)
