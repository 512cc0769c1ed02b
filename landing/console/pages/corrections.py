"""Correcting a trade, undoing an import, and correcting what an alias let through. Each shows a preview first."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import BY_NAME, Payload
from ingestion.models import Alias, Import
from ingestion.pipeline.records import Outcome
from ingestion.repair.corrections import aliased, correcting, undoing
from ingestion.repair.corrections.refusals import Refused
from ingestion.values.dialect import Dialect
from landing.console import permissions
from landing.console.pages import links
from landing.console.pages.base import actor, page, render
from landing.trades import history


class ReasonForm(forms.Form):
    """It is applied only as it was last previewed. Sent with anything else, it is previewed again."""

    reason = forms.CharField(max_length=correcting.MAX_REASON_LENGTH, help_text="For the history and the audit log.")

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request.POST or None, label_suffix="", **options)
        self._by = actor(request)

    @property
    def wanted(self) -> str:
        return jsontext.dumps({name: value for name, value in self.cleaned_data.items() if name != "reason"}).decode()

    @property
    def is_confirmed(self) -> bool:
        return bool(self.data.get("step") == "apply" and self.data.get("previewed") == self.wanted)

    @property
    def signature(self) -> dict[str, Any]:
        return {"by": self._by, "reason": self.cleaned_data["reason"], "dry_run": not self.is_confirmed}


class TradeForm(ReasonForm):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    cancel = forms.BooleanField(label="Cancel the trade", required=False)

    def __init__(self, request: HttpRequest, revision: int, payload: Payload | None) -> None:
        self._values = {name: value or "" for name, value in history.values(payload).items() if BY_NAME[name].is_read}
        super().__init__(request, initial=self._values | {"revision": revision})
        for name in self._values:
            self.fields[name] = forms.CharField(label=name, required=False, max_length=200)
        self.order_fields([*self._values, "cancel", "reason"])

    def patch(self, is_live: bool) -> Mapping[str, str] | None:
        if self.cleaned_data["cancel"]:
            return None
        changed = {name: self.cleaned_data[name] for name in self.changed_data if name in self._values}
        return changed if is_live else changed | {"status": "confirmed"}


class AliasForm(ReasonForm):
    value = forms.CharField(label="The right port or grade", required=False, max_length=200)
    cancel = forms.BooleanField(label="Cancel the trades instead", required=False)
    field_order = ["value", "cancel"]

    def clean(self) -> None:
        if not (self.cleaned_data.get("value") or self.cleaned_data.get("cancel")):
            self.add_error("value", "Give the right value, or cancel the trades.")


@page(permissions.CORRECT)
def trade(request: HttpRequest) -> HttpResponse:
    try:
        past = correcting.find(request.GET.get("source", ""), request.GET.get("id", ""))
        form = TradeForm(request, past.current.number, correcting.last_payload(past))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("console:trades")
    shown: dict[str, Any] = {"past": past, "back": links.trade(*past.key)}
    if form.is_valid():
        try:
            patch, seen = form.patch(past.current.is_live), form.cleaned_data["revision"]
            corrected = correcting.correct(*past.key, patch, seen_revision=seen, dialect=Dialect(), **form.signature)
        except Refused as refusal:
            shown["refusal"] = refusal
        else:
            if form.is_confirmed:
                is_new = corrected.outcome is not Outcome.DUPLICATE
                said = "is the correction" if is_new else "says this already"
                messages.success(request, f"Revision {corrected.revision} {said}.")
                return redirect(shown["back"])
            shown |= {"preview": corrected, "changes": history.differences(corrected.before, corrected.after)}
    return render(request, "correct", f"Correct trade {past.key[1]}", form=form, **shown)


@page(permissions.UNDO)
def undo(request: HttpRequest, id: int) -> HttpResponse:
    run, form = get_object_or_404(Import, pk=id), ReasonForm(request)
    is_done = form.is_valid()
    undone = undoing.undo(
        run, by=actor(request), reason=form.cleaned_data["reason"] if is_done else "", dry_run=not is_done
    )
    run.refresh_from_db()
    return render(request, "undo", f"Undo import {id}", run=run, form=form, undone=undone, is_done=is_done)


@page(permissions.CORRECT)
def alias(request: HttpRequest, id: int) -> HttpResponse:
    try:
        meanings = aliased.meanings(id)
    except Refused:
        raise Http404 from None
    form = AliasForm(request, initial={"value": Alias.objects.filter(pk=id).values_list("value", flat=True).first()})
    shown: dict[str, Any] = {}
    if form.is_valid():
        value = None if form.cleaned_data["cancel"] else form.cleaned_data["value"]
        try:
            shown["preview"] = corrected = aliased.correct(id, value, **form.signature)
        except Refused as refusal:
            shown["refusal"] = refusal
        else:
            if form.is_confirmed:
                messages.success(request, f"Trades {'corrected' if value else 'cancelled'}: {corrected.count:,}.")
                return redirect("admin:ingestion_import_changelist")
    passed = shown.get("preview") or aliased.passed_through(id)
    title = f"Trades that passed through “{meanings[0].spelling}”"
    return render(request, "correct_alias", title, form=form, passed=passed, **shown)
