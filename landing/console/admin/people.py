"""Django's pages for users and groups, in the console's look. Who may do what is audited like any other change."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from bunkerflow.audit import people, trail
from landing.console.pages.base import actor

admin.site.unregister([User, Group])


class _Unchanged(forms.ModelForm):  # type: ignore[type-arg]
    """A form sends every field, so one that was opened before another's change would silently undo it."""

    opened_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["opened_on"] = _fingerprint(self.instance)

    def clean(self) -> dict[str, Any] | None:
        if (opened_on := self.cleaned_data.get("opened_on")) and opened_on != self.initial.get("opened_on"):
            message = 'This {} was changed after you opened the page. Nothing was saved. <a href="">Open it again</a>.'
            raise forms.ValidationError(format_html(message, self.instance._meta.verbose_name))
        return super().clean()


class _UserForm(_Unchanged, UserChangeForm):
    pass


class _Audited(ModelAdmin):
    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """Returns the object, locked if a form is being saved.

        A form is judged and saved in one transaction. The lock makes two of them take turns.
        """
        found = super().get_object(request, object_id, from_field)
        if found and request.method == "POST" and connection.in_atomic_block:
            return self.model.objects.select_for_update().filter(pk=found.pk).first()
        return found

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        (title, first), *others = super().get_fieldsets(request, obj)
        names = [name for name in first["fields"] if name != "opened_on"]
        if obj and self.has_change_permission(request, obj):
            names.append("opened_on")
        return [(title, {**first, "fields": names}), *others]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.rights_before = people.to_json(type(obj).objects.get(pk=obj.pk)) if change else None
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        saved, action = form.instance, "change" if change else "add"
        trail.record(
            actor(request), action, people.subject(saved), before=form.rights_before, after=people.to_json(saved)
        )

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        changes = [trail.Change(people.subject(each), people.to_json(each), None) for each in queryset]
        trail.record_many(actor(request), "delete", changes)
        return super().log_deletions(request, queryset)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, _Audited):  # type: ignore[type-arg]
    form = _UserForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    list_display = ["username", "roles", "is_active", "is_superuser", "last_login"]
    filter_horizontal = ["user_permissions"]
    readonly_fields = ["last_login", "date_joined"]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            kwargs |= {
                "widget": UnfoldAdminCheckboxSelectMultipleWidget,
                "help_text": "A viewer reads; an operator acts.",
            }
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.is_staff = True  # the console is all that a user is for
        super().save_model(request, obj, form, change)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        return _recording_password(request, id, partial(super().user_change_password, request, id, form_url))

    @admin.display(description="Groups")
    def roles(self, user: User) -> str:
        return ", ".join(people.to_json(user)["groups"])


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, _Audited):
    form = _Unchanged


def _fingerprint(who: User | Group) -> str:
    return sha256(repr(people.to_json(who)).encode()).hexdigest()


def _change_own_password(request: HttpRequest, extra_context: Any = None) -> Any:
    return _recording_password(request, request.user.pk, partial(_unrecorded_password_page, request, extra_context))


def _recording_password(request: HttpRequest, user_id: Any, page: Callable[[], Any]) -> Any:
    if request.method != "POST":
        return page()
    with transaction.atomic():
        response = page()
        if response.status_code == 302:
            people.record_password(actor(request), User.objects.get(pk=user_id))
    return response


_unrecorded_password_page = admin.site.password_change
admin.site.password_change = _change_own_password  # type: ignore[method-assign]
