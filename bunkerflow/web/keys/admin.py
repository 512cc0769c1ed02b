"""The admin's page of keys. A key is made and revoked there, never edited or deleted."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin
from unfold.decorators import display

from bunkerflow.web.confirming import asks_first
from bunkerflow.web.keys import named
from bunkerflow.web.keys.forms import KeyForm
from bunkerflow.web.models import ApiKey


class ApiKeyAdmin(ModelAdmin):
    form = KeyForm
    list_display = ["name", "state", "prefix", "may", "for_sources", "per_minute", "last_used_at", "created_at"]
    search_fields = ["name", "prefix"]
    ordering = ["name", "-id"]
    actions = ["revoke"]

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[str]:
        return [*self.list_display, "created_by", "revoked_at"] if obj else KeyForm.Meta.fields

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[str]:
        return self.get_fields(request, obj) if obj else []

    def has_change_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return False

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("web.change_apikey")

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context |= {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.secret = named.create(obj, request.user.get_username())

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """Shows the new key.

        The key goes in this one reply. A message after a redirect would pass through a cookie or the session.
        """
        context = self.admin_site.each_context(request) | {"title": f"New key {obj.name}", "secret": obj.secret}
        return TemplateResponse(request, "keys/created.html", context)

    @admin.action(description="Revoke the selected keys", permissions=["revoke"])
    @asks_first("Revoke", "Whoever holds one is refused from the next request on, for good.", Q(revoked_at=None))
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        count = named.revoke(keys, request.user.get_username())
        self.message_user(request, f"Revoked {count} {'key' if count == 1 else 'keys'}.")

    @display(description="State", label={"live": "success", "revoked": "danger"})
    def state(self, key: ApiKey) -> str:
        return "revoked" if key.revoked_at else "live"

    @display(description="Scopes")
    def may(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @display(description="Sources")
    def for_sources(self, key: ApiKey) -> str:
        return ", ".join(key.sources) or "(all)"

    @display(description="Requests a minute")
    def per_minute(self, key: ApiKey) -> str:
        return f"{key.rate:,}" if key.rate else "(no limit)"
