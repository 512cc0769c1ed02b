from django.contrib import admin

from bunkerflow.web.keys.admin import ApiKeyAdmin
from bunkerflow.web.models import ApiKey

admin.site.register(ApiKey, ApiKeyAdmin)
