from django.urls import path

from ingestion.api import push

urlpatterns = [
    path("ingest", push.IngestView.as_view()),
    path("ingest/batch", push.IngestBatchView.as_view()),
]
