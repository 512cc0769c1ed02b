from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "bunkerflow.orders"
