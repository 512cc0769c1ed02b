"""The groups that exist from the start."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.db.models import Q

VIEWER = "Viewer"
OPERATOR = "Operator"

_OWN_PACKAGES = ("bunkerflow", "ingestion", "landing")


def create(using: str, **migrated: Any) -> None:
    """Makes the permissions that are new, and grants only those, so that what an administrator took away stays away.

    It runs after each migration and before Django would make them, since the console is the first installed app.

    A viewer sees every page but those of users and keys. An operator also edits aliases, and has every permission
    that a model declares beyond Django's four: that is how an app offers an action.
    """
    own = [app for app in apps.get_app_configs() if app.name.startswith(_OWN_PACKAGES)]
    permissions = Permission.objects.using(using).filter(content_type__app_label__in=[app.label for app in own])
    permissions = permissions.exclude(content_type__model="apikey")  # whoever can make a key can do anything
    actions = [name for app in own for model in app.get_models() for name, _ in model._meta.permissions]
    viewing = Q(codename__startswith="view_")
    operating = viewing | Q(codename__in=actions) | Q(content_type__model="alias")
    with transaction.atomic(using):
        known = list(permissions.values_list("pk", flat=True))
        for app in own:
            create_permissions(app, verbosity=0, using=using)
        for name, granted in {VIEWER: viewing, OPERATOR: operating}.items():
            if not known:
                Group.objects.using(using).get_or_create(name=name)
            if group := Group.objects.using(using).filter(name=name).first():
                group.permissions.add(*permissions.filter(granted).exclude(pk__in=known))
