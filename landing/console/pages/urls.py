"""The pages that are not a model's list. They come before the admin's own routes."""

from django.urls import include, path

from landing.console.pages import corrections, gaps, mend, overview, proofs, sources, trades

app_name = "console"

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("charts/", overview.charts_alone, name="charts"),
    path("lead/", overview.lead_alone, name="lead"),
    path("", include("landing.console.pages.deals.urls")),
    path("closes/", include("landing.console.pages.closes")),
    path("webhooks/", include("landing.console.pages.webhooks")),
    path("gaps/acknowledge/", gaps.acknowledge, name="acknowledge_gaps"),
    path("mend/", mend.choose, name="mend"),
    path("mend/run/", mend.run, name="mend_run"),
    path("mend/discard/", mend.discard, name="mend_discard"),
    path("trades/", trades.trades, name="trades"),
    path("trades/download/", trades.download, name="trades_file"),
    path("trades/history/", trades.follow, name="trade"),
    path("trades/proof/<uuid:event_id>/", proofs.download, name="proof"),
    path("trades/correct/", corrections.trade, name="correct"),
    path("imports/<int:id>/undo/", corrections.undo, name="undo"),
    path("aliases/<int:id>/trades/", corrections.alias, name="alias_trades"),
    path("sources/", sources.sources, name="sources"),
    path("sources/acknowledge/", sources.acknowledge, name="acknowledge"),
    path("sources/pull/", sources.pull_now, name="pull"),
    path("", include("landing.console.pages.upload.urls")),
]
