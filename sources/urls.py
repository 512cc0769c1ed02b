from django.urls import include, path

from sources import feeds, odata, views

urlpatterns = [
    path("trading-desk/trades", views.feed, {"system": "desk", "spell": feeds.desk_record}),
    path("erp/trades", views.feed, {"system": "erp", "spell": feeds.erp_record}),
    path("erp/oauth/token", odata.token),
    path("erp/odata/Trades", odata.trades),
    path("carrier/", include("sources.carrier.urls")),
]
