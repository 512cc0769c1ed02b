from django.apps import AppConfig


class DealsConfig(AppConfig):
    name = "landing.deals"
