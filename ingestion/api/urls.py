from django.urls import path

from ingestion.api import aliases, corrections, mending, push, upload

urlpatterns = [
    path("ingest", push.IngestView.as_view()),
    path("ingest/batch", push.IngestBatchView.as_view()),
    path("ingest/file", upload.IngestFileView.as_view()),
    path("dead-letters/groups", mending.GroupsView.as_view()),
    path("dead-letters/replay", mending.BulkReplayView.as_view()),
    path("dead-letters/discard", mending.BulkDiscardView.as_view()),
    path("dead-letters/reopen", mending.BulkReopenView.as_view()),
    path("dead-letters/<int:id>/replay", mending.ReplayView.as_view()),
    path("dead-letters/<int:id>/discard", mending.DiscardView.as_view()),
    path("dead-letters/<int:id>/reopen", mending.ReopenView.as_view()),
    path("aliases", aliases.AliasesView.as_view()),
    path("aliases/<int:id>", aliases.AliasView.as_view()),
    path("aliases/<int:id>/trades", corrections.AliasTradesView.as_view()),
    path("aliases/<int:id>/correct", corrections.CorrectAliasView.as_view()),
    path("imports", corrections.ImportsView.as_view()),
    path("imports/<int:id>/undo", corrections.UndoView.as_view()),
]
