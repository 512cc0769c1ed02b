"""Django's pages for users and groups, in the console's look. Who may do what is audited like any other change."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from bunkerflow.audit import trail
from landing.console.pages.base import actor

admin.site.unregister([User, Group])


class _Audited(ModelAdmin):
    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.rights_before = _rights(type(obj).objects.get(pk=obj.pk)) if change else None
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        saved, action = form.instance, "change" if change else "add"
        trail.record(actor(request), action, _subject(saved), before=form.rights_before, after=_rights(saved))

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        changes = [trail.Change(_subject(each), _rights(each), None) for each in queryset]
        trail.record_many(actor(request), "delete", changes)
        return super().log_deletions(request, queryset)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, _Audited):  # type: ignore[type-arg]
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    list_display = ["username", "roles", "is_active", "is_superuser", "last_login"]
    filter_horizontal = ["user_permissions"]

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
        response = super().user_change_password(request, id, form_url)
        if request.method == "POST" and response.status_code == 302:
            trail.record(actor(request), "set password", _subject(User.objects.get(pk=id)))
        return response

    @admin.display(description="Groups")
    def roles(self, user: User) -> str:
        return ", ".join(_rights(user)["groups"])


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, _Audited):
    pass


def _subject(who: User | Group) -> str:
    return f"{who._meta.model_name} {who}"


def _rights(who: User | Group) -> dict[str, Any]:
    if isinstance(who, Group):
        return {"name": who.name, "permissions": sorted(each.codename for each in who.permissions.all())}
    return {
        "name": who.username,
        "isActive": who.is_active,
        "isStaff": who.is_staff,
        "isSuperuser": who.is_superuser,
        "groups": sorted(group.name for group in who.groups.all()),
        "permissions": sorted(each.codename for each in who.user_permissions.all()),
    }
