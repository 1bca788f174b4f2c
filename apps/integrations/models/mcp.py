import json
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot, Problem
from apps.core.encryption import EncryptedField
from apps.integrations.models.tools import OutsideTool


class McpServer(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    name = models.TextField()
    url = EncryptedField(help_text="Many services put the key into the address.")
    token = EncryptedField(default="")
    headers = EncryptedField(default="{}", help_text="A JSON object.")
    checked_at = models.DateTimeField(help_text="When the last request for its tools began.")
    next_check_at = models.DateTimeField(db_index=True)
    failure = models.TextField(blank=True, help_text="The cause, if the last check failed.")
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("mcp-server", args=[self.id])

    @property
    def origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.url))

    @property
    def has_token(self) -> bool:
        return bool(self.token)

    @property
    def header_names(self) -> list[str]:
        return list(json.loads(self.headers))

    @property
    def secret_headers(self) -> dict[str, str]:
        return dict(json.loads(self.headers)) | ({"Authorization": f"Bearer {self.token}"} if self.token else {})

    @property
    def failure_in_words(self) -> str:
        return explain(self.failure)


class McpTool(OutsideTool):
    """A tool as its server last listed it. It gets a `name` when it is first approved."""

    class State(models.TextChoices):
        ON = "on", _("In use")
        OFF = "off", _("Not in use")
        CHANGED = "changed", _("Needs your approval again")
        GONE = "gone", _("No longer on the server")
        UNUSABLE = "unusable", _("Cannot be used")

    area = Problem.Area.MCP

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="+", db_index=False)
    remote_name = models.TextField(help_text="What the server calls it.")
    annotations = models.JSONField(default=dict, help_text="The server's hints, such as readOnlyHint.")
    definition_hash = models.TextField()
    fault = models.TextField(blank=True, help_text="Why it cannot be used.")
    approved = models.JSONField(null=True, help_text="The definition that the owner last approved.")
    approved_hash = models.TextField(blank=True)
    gone = models.BooleanField(default=False)
    suspended = models.BooleanField(default=False, help_text="It was on until it changed or vanished.")

    class Meta:
        db_table = "integrations_mcptool"
        # Every turn and page asks whether its workspace has any.
        indexes = [models.Index(fields=["workspace"], condition=models.Q(enabled=True), name="mcp_tools_in_use")]
        constraints = [
            models.UniqueConstraint(fields=["server", "remote_name"], name="mcp_tool_is_listed_once"),
            models.UniqueConstraint(fields=["bot", "name"], condition=~models.Q(name=""), name="one_mcp_tool_per_name"),
            models.CheckConstraint(
                condition=models.Q(enabled=False)
                | models.Q(approved_hash=models.F("definition_hash"), gone=False, fault=""),
                name="mcp_tool_is_on_only_as_approved",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("mcp-tool", args=[self.id])

    @property
    def definition(self) -> dict[str, Any]:
        return {"description": self.description, "parameters": self.parameters, "annotations": self.annotations}

    @property
    def has_changed(self) -> bool:
        return self.approved_hash not in ("", self.definition_hash)

    @property
    def says_it_only_reads(self) -> bool:
        return self.annotations.get("readOnlyHint") is True

    @property
    def state(self) -> State:
        if self.gone or self.fault:
            return self.State.GONE if self.gone else self.State.UNUSABLE
        if self.suspended:
            return self.State.CHANGED
        return self.State.ON if self.enabled else self.State.OFF

    def send(self, arguments: dict[str, Any], user: Mapping[str, str], key: str) -> str:
        return str(import_string("apps.integrations.mcp.calls.call_tool")(self, arguments, key))
