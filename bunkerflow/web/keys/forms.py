"""What a new key may be. The command and the admin both check it here."""

import re
from typing import TYPE_CHECKING

from django import forms
from unfold import widgets

from bunkerflow.contract.problems import quote
from bunkerflow.web.models import ApiKey, Scope

_NAME = re.compile(r"[a-z0-9._-]{1,64}")
_HIGHEST_RATE = 1_000_000

_ModelForm = forms.ModelForm[ApiKey] if TYPE_CHECKING else forms.ModelForm


class KeyForm(_ModelForm):  # type: ignore[valid-type,misc]
    name = forms.CharField(help_text="Who will hold it, such as erp.", widget=widgets.UnfoldAdminTextInputWidget)
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        error_messages={"invalid_choice": f"%(value)r is not a scope. They are {', '.join(Scope.values)}."},
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
    )
    bound_to = forms.CharField(
        label="Sources",
        required=False,
        help_text="The only sources that it may write, read and mend, with commas between. Empty for all. "
        "With the scope regions, the name of the peer region.",
        widget=widgets.UnfoldAdminTextInputWidget,
    )
    rate = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=_HIGHEST_RATE,
        help_text="Requests a minute. Empty for no limit.",
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )

    class Meta:
        model = ApiKey
        fields = ["name", "scopes", "bound_to", "rate"]

    def clean_name(self) -> str:
        name = _checked_name(self.cleaned_data["name"], "key")
        if ApiKey.objects.filter(name=name, revoked_at=None).exists():
            raise forms.ValidationError(f"A key named {name} exists. Revoke it first, or choose another name.")
        return name

    def clean_scopes(self) -> list[str]:
        return [scope for scope in Scope.values if scope in self.cleaned_data["scopes"]]

    def clean_bound_to(self) -> list[str]:
        text = self.cleaned_data["bound_to"]
        self.instance.sources = sorted({_checked_name(name, "source") for name in text.split(",")}) if text else []
        return list(self.instance.sources)


def _checked_name(text: str, kind: str) -> str:
    name = text.strip().lower()
    if not _NAME.fullmatch(name):
        rule = "use 1 to 64 of a-z, 0-9, dot, underscore and hyphen"
        raise forms.ValidationError(f"{quote(text)} cannot name a {kind}: {rule}.")
    return name
