from django.urls import path

from landing.console.pages.deals import breaks, counterparties, deal, listing, report

urlpatterns = [
    path("deals/", listing.deals, name="deals"),
    path("deals/workbook/", report.download, name="workbook"),
    path("deals/<slug:deal_id>/", deal.show, name="deal"),
    path("deals/<slug:deal_id>/link/", deal.link, name="link"),
    path("deals/<slug:deal_id>/unlink/", deal.unlink, name="unlink"),
    path("breaks/", breaks.work_list, name="breaks"),
    path("breaks/work/", breaks.work, name="work"),
    path("breaks/decisions/", breaks.decisions, name="decisions"),
    path("breaks/decisions/<int:decision_id>/withdraw/", breaks.withdraw, name="withdraw"),
    path("report/", report.report, name="report"),
    path("report/spellings/", counterparties.merge, name="merge"),
    path("report/spellings/<int:alias_id>/remove/", counterparties.part, name="part"),
]
