from django.urls import path

from ingestion.api import push, upload

urlpatterns = [
    path("ingest", push.IngestView.as_view()),
    path("ingest/batch", push.IngestBatchView.as_view()),
    path("ingest/file", upload.IngestFileView.as_view()),
]
