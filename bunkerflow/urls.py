from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

admin.autodiscover()

urlpatterns = [
    path("", include("ingestion.api.urls")),
    path("", include("landing.api.urls")),
    path("", include("landing.deals.api.urls")),
    path("", include("landing.closes.api")),
    path("api/v1/", include("bunkerflow.orders.api.urls")),
    path("", include("bunkerflow.web.urls")),
    path("mock-sources/", include("sources.urls")),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("admin/", include("landing.console.pages.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "bunkerflow.web.errors.bad_request"
handler404 = "bunkerflow.web.errors.not_found"
handler500 = "bunkerflow.web.errors.server_error"
