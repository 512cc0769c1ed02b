from django.urls import path

from sources.carrier import views

urlpatterns = [
    path("bookings", views.entries, {"book": "bookings"}),
    path("bookings/<str:key>", views.cancel, {"book": "bookings"}),
    path("payments", views.entries, {"book": "payments"}),
    path("payments/<str:key>", views.cancel, {"book": "payments"}),
]
