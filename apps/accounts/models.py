import uuid
from typing import ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager


class User(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    must_verify = models.BooleanField(default=False, db_default=False, help_text="Signed up while mail was set up.")
    is_guest = models.BooleanField(default=False, db_default=False, help_text="Was invited while sign-up was closed.")
    language = models.TextField(db_default="en", help_text="Of the web admin when they last used it, for mail.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("email"), name="email_is_unique_in_any_case")]

    @property
    def is_staff(self) -> bool:
        """Django's admin requires this attribute. Only superusers, who run the service, may open it."""
        return self.is_superuser


class Workspace(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.TextField()
    founding = models.BooleanField(default=False, help_text="Made for the installation's first account.")
    made_by = models.UUIDField(help_text="The account that it was opened for.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["founding"], condition=models.Q(founding=True), name="one_founder")
        ]

    def __str__(self) -> str:
        return self.name


class TenantModel(models.Model):
    """A row that belongs to one workspace. Querying it outside `scope(workspace=...)` raises."""

    # Rows are found through their bot or chat, so an index here would only slow every insert.
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)

    objects: ClassVar[models.Manager[Self]] = ScopedManager(workspace="workspace_id")

    class Meta:
        abstract = True


class Member(TenantModel):
    class Role(models.TextChoices):
        """From the most rights to the fewest."""

        OWNER = "owner", _("Owner")
        EDITOR = "editor", _("Editor")
        VIEWER = "viewer", _("Viewer")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    role = models.TextField(choices=Role)
    lends_allowance = models.BooleanField(
        default=True, db_default=True, help_text="While they are an owner, the workspace may use their Free allowance."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(default=timezone.now, help_text="The web admin starts in the latest one opened.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="member_joins_once")]

    def has(self, role: Role) -> bool:
        return self.Role.values.index(self.role) <= self.Role.values.index(role)

    @property
    def is_owner(self) -> bool:
        return self.has(self.Role.OWNER)

    @property
    def can_edit(self) -> bool:
        return self.has(self.Role.EDITOR)


class Invitation(TenantModel):
    """Lets the holder of its link join once, under the address that it was sent to."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField()
    role = models.TextField(choices=Member.Role)
    digest = models.TextField(unique=True)
    made_account = models.BooleanField(default=False, db_default=False)
    invited_by = models.ForeignKey(Member, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "email"], name="one_invitation_per_address")]


class ApiKey(TenantModel):
    """Acts as the member who made it, within its own limits. The key itself is shown once and never stored."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    name = models.TextField()
    digest = models.TextField(unique=True)
    ending = models.TextField()
    bot = models.ForeignKey("bots.Bot", models.CASCADE, null=True, related_name="+", help_text="Null for every bot.")
    talking_only = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)
