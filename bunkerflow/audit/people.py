"""Changes of users and groups as acts. No password, and no hash of one, is ever recorded."""

from typing import Any

from django.contrib.auth.models import Group, User

from bunkerflow.audit import trail


def subject(who: User | Group) -> str:
    return f"{who._meta.model_name} {who}"


def to_json(who: User | Group) -> dict[str, Any]:
    if isinstance(who, Group):
        return {"name": who.name, "permissions": sorted(each.codename for each in who.permissions.all())}
    return {
        "name": who.username,
        "firstName": who.first_name,
        "lastName": who.last_name,
        "email": who.email,
        "isActive": who.is_active,
        "isStaff": who.is_staff,
        "isSuperuser": who.is_superuser,
        "groups": sorted(group.name for group in who.groups.all()),
        "permissions": sorted(each.codename for each in who.user_permissions.all()),
    }


def record_added(by: str, user: User, reason: str = "") -> None:
    trail.record(by, "add", subject(user), after=to_json(user), reason=reason)


def record_password(by: str, user: User) -> None:
    trail.record(by, "set password", subject(user), after={"hasPassword": user.has_usable_password()})
