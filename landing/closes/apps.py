from django.apps import AppConfig


class ClosesConfig(AppConfig):
    name = "landing.closes"
