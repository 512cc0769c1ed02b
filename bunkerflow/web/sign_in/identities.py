"""The user behind a sign-on. It is found by issuer and subject alone: anyone may claim a name or an e-mail address."""

import re
import secrets
import unicodedata
from typing import Any

from django.contrib.auth.models import User

from bunkerflow.audit import people, trail
from bunkerflow.web.models import Identity
from bunkerflow.web.sign_in import administrators, roles, sessions
from bunkerflow.web.sign_in.provider import Claims, Refused
from bunkerflow.web.sign_in.roles import Roles

ACTOR = "single sign-on"

_LONGEST_TEXT = 140
_LONGEST_SUBJECT = 255


def admit(claims: Claims) -> User:
    """Brings the person's user in line with the claims, and returns it if it may come in. Else raises `Refused`.

    The loss of a last role is stored all the same, and ends the user's other sign-ins.
    """
    issuer, subject = claims["iss"], claims["sub"]
    if not (0 < len(subject) <= _LONGEST_SUBJECT and subject.isprintable()):
        raise Refused("The provider's token has no usable subject.")
    with administrators.keeping_one():
        given = roles.of(claims)
        user = User.objects.filter(identity__issuer=issuer, identity__subject=subject).first()
        reason = f"As {issuer} says of the subject {subject}."
        if user:
            before = people.to_json(user)
            _follow(user, claims, given)
            if (after := people.to_json(user)) != before:
                trail.record(ACTOR, "change", people.subject(user), before=before, after=after, reason=reason)
            if not any(given):
                sessions.end(user)
        elif any(given):
            user = User.objects.create_user(_free_name(claims), is_staff=True)
            Identity.objects.create(user=user, issuer=issuer, subject=subject)
            _follow(user, claims, given)
            people.record_added(ACTOR, user, reason)
    if not (user and any(given)):
        raise Refused(roles.why_none(claims))
    if not (user.is_active and user.is_staff):
        raise Refused(f"The user {user.username} has been deactivated here. Ask an administrator.")
    return user


def _follow(user: User, claims: Claims, given: Roles) -> None:
    user.first_name = _text(claims.get("given_name") or claims.get("name"))
    user.last_name, user.email = _text(claims.get("family_name")), _text(claims.get("email"))
    user.is_superuser = given.is_superuser
    user.save(update_fields=["first_name", "last_name", "email", "is_superuser"])
    user.groups.set(given.groups)


def _free_name(claims: Claims) -> str:
    """Returns a name that no other actor of the audit log has. It is kept, whatever the provider says later."""
    offered = _text(claims.get("preferred_username")) or _text(claims.get("email")) or claims["sub"]
    name = re.sub(r"[^\w.@+-]", "_", unicodedata.normalize("NFKC", offered))[:_LONGEST_TEXT]
    is_taken = name.lower() == trail.SYSTEM or User.objects.filter(username__iexact=name).exists()
    return f"{name}-{secrets.token_hex(4)}" if is_taken else name


def _text(claim: Any) -> str:
    return "".join(filter(str.isprintable, claim))[:_LONGEST_TEXT] if isinstance(claim, str) else ""
