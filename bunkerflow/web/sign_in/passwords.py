"""What a new password may not be, and what follows from setting one."""

from axes.utils import reset
from django.contrib.auth.hashers import check_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

IS_THE_NAME = "The password must not be the user's name."


class Validator:
    """Django calls it for every page and command that sets a password."""

    def validate(self, password: str, user: User | None = None) -> None:
        if user and password.strip().casefold() == user.username.casefold():
            raise ValidationError(IS_THE_NAME, "password_is_name")
        if hasattr(user, "identity"):  # a password would go on working after the provider had removed them
            raise ValidationError("This user comes by single sign-on, and cannot have a password.", "signs_on")

    def password_changed(self, password: str, user: User) -> None:
        """Lifts the user's locks: the guesses that set them were at the old password."""
        reset(username=user.username)

    def get_help_text(self) -> str:
        return "Your password cannot be your user name."


def is_the_name(name: str, hashed: str) -> bool:
    """For a password of which only the hash is known."""
    return any(check_password(spelling, hashed) for spelling in {name, name.lower(), name.capitalize()})
