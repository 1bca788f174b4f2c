import uuid
from collections.abc import Mapping
from typing import Any, ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import TenantModel
from apps.bots.models import Bot, Problem


class UserDetail(models.TextChoices):
    """What code can tell an owner's server about the person who causes a call."""

    TELEGRAM_ID = "user.telegram_id", _("Their Telegram id")
    SITE_ID = "user.site_id", _("Their id on your site or in your app")
    ID = "user.id", _("Their id in Remembot")
    NAME = "user.name", _("Their name, which they choose themselves")
    CHAT_ID = "chat.id", _("The chat's id in Remembot")


class OutsideTool(TenantModel):
    """A tool that calls a server of the bot's owner."""

    class Callers(models.TextChoices):
        EVERYONE = "everyone", _("Anyone who may write to the bot")
        LISTED = "listed", _("People whom I invited or listed, and the bot's admins")
        ADMINS = "admins", _("Only the bot's admins")

    area: ClassVar[Problem.Area]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    name = models.TextField(help_text="What the model calls it. No two of a bot's tools share one.")
    description = models.TextField()
    parameters = models.JSONField(help_text="A JSON Schema of the arguments.")
    filled = models.JSONField(
        default=dict, help_text="The arguments that code fills in, each with a detail of the user."
    )
    writes = models.BooleanField(help_text="It changes something, so a call is never repeated.")
    confirm = models.BooleanField(default=False, help_text="The user confirms each call with a button.")
    callers = models.TextField(choices=Callers)
    enabled = models.BooleanField(help_text="It is offered to the model.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    @property
    def label(self) -> str:
        """What a user who has to confirm a call reads."""
        return self.name.replace("_", " ").capitalize()

    @property
    def details_needed(self) -> set[str]:
        """The details of the user without which it cannot be called."""
        return set(self.filled.values())

    def send(self, arguments: dict[str, Any], user: Mapping[str, str], key: str) -> str:
        """Makes the call, and returns its result for the model. Raises CallFailed or OutboundError.

        The arguments are valid, and include the filled ones. `key` is the call's idempotency key.
        """
        raise NotImplementedError


class CallFailed(Exception):
    """The server answered with a failure. The owner gets `cause` and `detail`, and the model also gets `said`.

    With no `cause`, it is the answer to a wrong request, such as an unknown order, and not the owner's problem.
    """

    def __init__(self, cause: str, detail: str = "", *, said: str = "", may_be_done: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.said, self.may_be_done = cause, detail, said, may_be_done
