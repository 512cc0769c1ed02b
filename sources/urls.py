from django.urls import include, path

from sources import documents, feeds, odata, views

urlpatterns = [
    path("trading-desk/trades", views.feed, {"system": "desk", "spell": feeds.desk_record}),
    path("trading-desk/sales", documents.feed, {"spell": documents.sales}),
    path("port/delivery-notes", documents.feed, {"spell": documents.delivery_notes}),
    path("erp/invoices", documents.feed, {"spell": documents.invoice_lines}),
    path("erp/trades", views.feed, {"system": "erp", "spell": feeds.erp_record}),
    path("erp/oauth/token", odata.token),
    path("erp/odata/Trades", odata.trades),
    path("carrier/", include("sources.carrier.urls")),
]
