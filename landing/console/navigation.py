"""The admin's sidebar. It lists only what the user may open."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from landing.console import permissions

_PAGES = {
    "": [
        ("Overview", "monitoring", "console:overview", permissions.VIEW_OVERVIEW),
        ("Deals", "handshake", "console:deals", permissions.VIEW_DEALS),
        ("Breaks", "rule", "console:breaks", permissions.VIEW_DEALS),
        ("Report", "table_chart", "console:report", permissions.VIEW_DEALS),
        ("Closes", "lock", "console:closes", permissions.VIEW_CLOSES),
    ],
    "Records": [
        ("Dead letters", "report", "admin:messaging_deadletter_changelist", permissions.VIEW_LETTERS),
        ("Trades", "travel_explore", "console:trades", permissions.VIEW_TRADES),
        ("Aliases", "spellcheck", "admin:ingestion_alias_changelist", ["ingestion.view_alias"]),
        ("Audit log", "history", "admin:audit_auditentry_changelist", ["audit.view_auditentry"]),
    ],
    "Intake": [
        ("Sources", "hub", "console:sources", permissions.VIEW_SOURCES),
        ("Pull runs", "sync", "admin:ingestion_pullrun_changelist", permissions.VIEW_SOURCES),
        ("Imports", "inventory_2", "admin:ingestion_import_changelist", ["ingestion.view_import"]),
        ("Upload a file", "upload_file", "console:upload", permissions.UPLOAD),
        ("Mappings", "view_column", "console:mappings", permissions.VIEW_MAPPINGS),
    ],
    "Outgoing": [("Webhooks", "webhook", "console:webhooks", permissions.VIEW_WEBHOOKS)],
}
_APPS = {"Orders": ["orders"], "Access": ["auth", "web"]}
_ICONS = {"User": "person", "Group": "group", "ApiKey": "key", "Workflow": "local_shipping", "Resource": "oil_barrel"}


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    sections = {
        title: [
            _item(name, icon, reverse(route)) for name, icon, route, needed in pages if request.user.has_perms(needed)
        ]
        for title, pages in _PAGES.items()
    }
    models = {app["app_label"]: app["models"] for app in admin.site.get_app_list(request)}
    for title, labels in _APPS.items():
        sections[title] = [
            _item(model["name"], _ICONS.get(model["object_name"], "table"), model["admin_url"])
            for label in labels
            for model in models.get(label, [])
            if model["admin_url"]
        ]
    sections["Help"] = [_item("API docs", "api", "/docs")]
    return [{"title": title, "separator": bool(title), "items": items} for title, items in sections.items() if items]


def _item(title: str, icon: str, link: str) -> dict[str, str]:
    return {"title": title, "icon": icon, "link": link}
