"""Turns the groups that the provider vouches for into the console's roles."""

from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import Group

from bunkerflow.web.sign_in import configuration
from bunkerflow.web.sign_in.provider import Claims, Refused

SUPERUSER = "Superuser"


class Roles(NamedTuple):
    groups: list[Group]
    is_superuser: bool


def of(claims: Claims) -> Roles:
    told = [claims.get(name) for name in settings.BUNKERFLOW_OIDC_CLAIMS]
    listed = [each for claim in told for each in (claim if isinstance(claim, list) else [claim])]
    member_of = {configuration.group_key(each) for each in listed if isinstance(each, str)}
    return _named({role for group, role in settings.BUNKERFLOW_OIDC_ROLES if group in member_of})


def check() -> None:
    """Raises `Refused` if a role that is configured does not exist."""
    _named({role for _, role in settings.BUNKERFLOW_OIDC_ROLES})


def why_none(claims: Claims) -> str:
    if claims.get("hasgroups") or "groups" in (claims.get("_claim_names") or ()):
        return (
            "You are in too many groups for the provider to list them. "
            "An administrator can use app roles, or have it send only the groups assigned to this application."
        )
    if claims.keys().isdisjoint(settings.BUNKERFLOW_OIDC_CLAIMS):
        return f"The provider sent no {' or '.join(settings.BUNKERFLOW_OIDC_CLAIMS)} for you, so you have no role here."
    return "None of your groups gives a role here. Ask an administrator."


def _named(names: set[str]) -> Roles:
    groups = list(Group.objects.filter(name__in=names - {SUPERUSER}))
    if unknown := names - {SUPERUSER} - {group.name for group in groups}:
        known = ", ".join([*Group.objects.order_by("name").values_list("name", flat=True), SUPERUSER])
        raise Refused(f"BUNKERFLOW_OIDC_ROLES gives the role {min(unknown)}, which is not one of {known}.")
    return Roles(groups, SUPERUSER in names)
