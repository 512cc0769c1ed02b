from django.urls import include, path

from landing.console.api import aliases, history, letters

urlpatterns = [
    path("trades/<str:sourceSystem>/<path:sourceRecordId>", history.TradeView.as_view()),
    path("dead-letters/groups", letters.GroupsView.as_view()),
    path("dead-letters/replay", letters.BulkReplayView.as_view()),
    path("dead-letters/discard", letters.BulkDiscardView.as_view()),
    path("dead-letters/reopen", letters.BulkReopenView.as_view()),
    path("dead-letters/<int:id>/replay", letters.ReplayView.as_view()),
    path("dead-letters/<int:id>/discard", letters.DiscardView.as_view()),
    path("dead-letters/<int:id>/reopen", letters.ReopenView.as_view()),
    path("aliases", aliases.AliasesView.as_view()),
    path("aliases/<int:id>", aliases.AliasView.as_view()),
    path("audit", history.AuditView.as_view()),
    path("admin/", include("landing.console.pages.urls")),
]
