from django.urls import path

from landing.api import changes, history, views

urlpatterns = [
    path("events", views.EventsView.as_view()),
    path("changes", changes.ChangesView.as_view()),
    path("trades", views.TradesView.as_view()),
    path("trades/summary", views.SummaryView.as_view()),
    path("health/ready", views.ReadinessView.as_view()),
    path("trades/<str:sourceSystem>/<path:sourceRecordId>/correct", history.correct_or_follow),
    path("trades/<str:sourceSystem>/<path:sourceRecordId>", history.TradeView.as_view()),
]
