"""Django's pages for users and groups, in the console's look. Who may do what is audited like any other change."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group, User
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.html import format_html
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from bunkerflow.audit import people, trail
from bunkerflow.web.sign_in import administrators, passwords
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
    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if name != self.instance.username and passwords.is_the_name(name, self.instance.password):
            raise forms.ValidationError(passwords.IS_THE_NAME)
        return name


class _Audited(ModelAdmin):
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return _in_turn(request, partial(super().changeform_view, request, *args, **kwargs))

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return _in_turn(request, partial(super().changelist_view, request, *args, **kwargs))

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return _in_turn(request, partial(super().delete_view, request, *args, **kwargs))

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
    def recording() -> Any:
        response = page()
        if request.method == "POST" and response.status_code == 302:
            people.record_password(actor(request), User.objects.get(pk=user_id))
        return response

    return _in_turn(request, recording)


def _in_turn(request: HttpRequest, page: Callable[[], Any]) -> Any:
    """Judges and saves one form about people at a time, and takes it back if it leaves no administrator."""
    if request.method != "POST":
        return page()
    try:
        with administrators.keeping_one():
            return page()
    except administrators.LastAdministrator as refusal:
        list(messages.get_messages(request))  # reading them drops the page's word of success
        messages.error(request, str(refusal))
        # The session may now be tied to a password that was taken back.
        update_session_auth_hash(request, User.objects.get(pk=str(request.user.pk)))
        return HttpResponseRedirect(request.get_full_path())


_unrecorded_password_page = admin.site.password_change
admin.site.password_change = _change_own_password  # type: ignore[method-assign]
