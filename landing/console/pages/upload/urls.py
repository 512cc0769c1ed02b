from django.urls import path

from landing.console.pages.upload import mappings, steps

urlpatterns = [
    path("upload/", steps.upload, name="upload"),
    path("mappings/", mappings.listed, name="mappings"),
    path("mappings/<int:id>/forget/", mappings.forget, name="forget_mapping"),
]
