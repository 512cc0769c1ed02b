from django.urls import path

from landing.deals.api import acting, reading

urlpatterns = [
    path("deals", reading.DealsView.as_view()),
    path("deals/summary", reading.SummaryView.as_view()),
    path("deals/<str:id>", reading.DealView.as_view()),
    path("deals/<str:id>/link", acting.LinkView.as_view()),
    path("deals/<str:id>/unlink", acting.UnlinkView.as_view()),
    path("decisions", acting.DecisionsView.as_view()),
    path("decisions/<int:id>", acting.DecisionView.as_view()),
    path("breaks", reading.BreaksView.as_view()),
    path("breaks/<str:id>/accept", acting.AcceptView.as_view()),
    path("breaks/<str:id>/reopen", acting.ReopenView.as_view()),
    path("counterparty-aliases", acting.AliasesView.as_view()),
    path("counterparty-aliases/<int:id>", acting.AliasView.as_view()),
]
