"""Aliases, which the admin changes through the same functions as the API."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from unfold.admin import ModelAdmin

from ingestion.models import Alias
from ingestion.repair import aliases
from ingestion.repair.corrections import aliased
from ingestion.repair.selection import Selection
from landing.console.pages import links
from landing.console.pages.base import actor

_PARTS = ["field", "spelling", "value", "source"]


class AliasForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        alias = aliases.checked(**{name: self.cleaned_data[name] for name in _PARTS}, pk=self.instance.pk)
        if alias.pk != self.instance.pk:
            raise forms.ValidationError({"spelling": f"There is already an alias: {alias}."})
        return {name: getattr(alias, name) for name in _PARTS}


@admin.register(Alias)
class AliasAdmin(ModelAdmin):
    form = AliasForm
    fields = _PARTS
    list_display = ["spelling", "value", "field", "applies_to"]
    list_filter = ["field", "source"]
    search_fields = ["spelling", "value"]
    ordering = ["field", "spelling"]
    list_before_template = "console/parts/aliases_bar.html"

    @admin.display(description="Source", ordering="source")
    def applies_to(self, alias: Alias) -> str:
        return alias.source or "every source"

    def save_model(self, request: HttpRequest, obj: Alias, form: Any, change: bool) -> None:
        obj.pk = aliases.save(obj, actor(request)).pk
        if change and form.has_changed():
            self._offer_correction(request, obj)
        waiting = {"source": obj.source, "field": obj.field, "value": obj.spelling}
        if count := Selection(obj.source, field=obj.field, value=obj.spelling).count():
            offer = 'Open dead letters with this spelling: {}. <a class="bf-link" href="{}">Replay them</a>.'
            self.message_user(request, format_html(offer, f"{count:,}", links.mend(**waiting)))

    def delete_model(self, request: HttpRequest, obj: Alias) -> None:
        aliases.remove(obj, actor(request))
        self._offer_correction(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Alias]) -> None:
        for alias in queryset:
            self.delete_model(request, alias)

    def _offer_correction(self, request: HttpRequest, alias: Alias) -> None:
        if count := aliased.passed_through(alias.pk).count:
            offer = 'Trades that passed through “{}”: {}. <a class="bf-link" href="{}">Correct them</a>.'
            address = reverse("console:alias_trades", args=[alias.pk])
            self.message_user(request, format_html(offer, alias.spelling, f"{count:,}", address), "warning")
