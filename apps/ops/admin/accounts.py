"""Django admin lists of users, members, bots, problems and jobs."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, User
from apps.bots.models import Bot, Problem
from apps.core.jobs.parked import retry
from apps.core.models import Job
from apps.ops.admin.site import Listing, site


@admin.register(User, site=site)
class Users(Listing):
    list_display = ("email", "is_active", "is_superuser", "created_at", "last_login")
    editable = list_filter = ("is_active", "is_superuser")
    search_fields = ordering = ("email",)


@admin.register(Member, site=site)
class Members(Listing):
    list_display = ("user", "workspace", "role", "created_at")
    search_fields = ("user__email", "workspace__name")


@admin.register(Bot, site=site)
class Bots(Listing):
    list_display = ("name", "id", "workspace", "model", "access", "created_at")
    search_fields = ("name", "workspace__name")


@admin.register(Problem, site=site)
class Problems(Listing):
    list_display = ("bot", "workspace", "area", "cause", "at")
    list_filter = ("area", "cause")
    ordering = ("-at",)


@admin.register(Job, site=site)
class Jobs(Listing):
    list_display = ("kind", "subject", "workspace_id", "queue", "run_at", "retries", "crashes", "parked")
    list_filter = ("parked", "kind")
    search_fields = ("subject", "workspace_id")
    ordering = ("-parked", "-crashes", "run_at")
    actions = ("run_again",)

    @admin.action(description=_("Run again now"))
    def run_again(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self.message_user(request, _("Jobs that will run again: %(count)d.") % {"count": retry(jobs)})
