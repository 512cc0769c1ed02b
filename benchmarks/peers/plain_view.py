"""The least that a Django REST framework service does for a trade: a serializer and two inserts.

`python plain_view.py` makes its tables, and `gunicorn plain_view:application` serves it.
"""

import os
from urllib.parse import urlsplit

from django.conf import settings
from django.core.wsgi import get_wsgi_application

url = urlsplit(os.environ["DATABASE_URL"])
database = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname, "PORT": url.port, "CONN_MAX_AGE": 600}
settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **database}},
    REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
    ROOT_URLCONF=__name__,
    SECRET_KEY="benchmark",
)
application = get_wsgi_application()

from django.db import connection, models, transaction  # noqa: E402  # models need the settings
from django.urls import path  # noqa: E402
from rest_framework import serializers  # noqa: E402
from rest_framework.request import Request  # noqa: E402
from rest_framework.response import Response  # noqa: E402
from rest_framework.views import APIView  # noqa: E402


class Trade(models.Model):  # noqa: DJ008
    key = models.TextField(primary_key=True)

    class Meta:
        app_label = "plain"


class Message(models.Model):  # noqa: DJ008
    body = models.JSONField()

    class Meta:
        app_label = "plain"


class Fields(serializers.Serializer):
    tradeReference = serializers.CharField()
    vesselImo = serializers.RegexField(r"^\d{7}$")
    port = serializers.CharField()
    product = serializers.CharField()
    quantityMt = serializers.DecimalField(12, 3)
    priceUsdPerMt = serializers.DecimalField(12, 4)
    counterparty = serializers.CharField()
    tradedAtUtc = serializers.DateTimeField()


class Ingest(APIView):
    def post(self, request: Request) -> Response:
        fields = Fields(data=request.data["fields"])
        fields.is_valid(raise_exception=True)
        with transaction.atomic():
            Trade.objects.create(key=f"{request.data['sourceSystem']}:{request.data['sourceRecordId']}")
            Message.objects.create(body=request.data)
        return Response({"ok": True}, 202)


urlpatterns = [path("ingest", Ingest.as_view())]

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        editor.create_model(Trade)
        editor.create_model(Message)
