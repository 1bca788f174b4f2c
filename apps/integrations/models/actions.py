import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Problem
from apps.core.encryption import EncryptedField
from apps.integrations.actions.places import places_in
from apps.integrations.models.tools import OutsideTool, UserDetail


class Action(OutsideTool):
    class Method(models.TextChoices):
        GET = "GET", "GET"
        POST = "POST", "POST"
        PUT = "PUT", "PUT"
        PATCH = "PATCH", "PATCH"
        DELETE = "DELETE", "DELETE"

    class Encoding(models.TextChoices):
        JSON = "json", "JSON"
        FORM = "form", _("As a web form")

    area = Problem.Area.ACTIONS

    title = models.TextField(blank=True, help_text="What people read when they are asked to confirm a call.")
    method = models.TextField(choices=Method)
    url = EncryptedField(help_text="With {parameter} places. Many services put their key into the address.")
    secret_headers = EncryptedField(default="{}", help_text="A JSON object.")
    secret_body = EncryptedField(default="null", help_text="As JSON, with {parameter} places. It may hold a key too.")
    encoding = models.TextField(choices=Encoding, default=Encoding.JSON)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "name"], name="action_is_named_once")]

    def get_absolute_url(self) -> str:
        return reverse("action", args=[self.id])

    @property
    def label(self) -> str:
        return self.title or super().label

    @property
    def headers(self) -> dict[str, str]:
        return dict(json.loads(self.secret_headers))

    @property
    def body(self) -> Any:
        """None if the arguments alone are the body."""
        return json.loads(self.secret_body)

    @body.setter
    def body(self, template: Any) -> None:
        self.secret_body = json.dumps(template)

    @property
    def header_names(self) -> list[str]:
        return list(self.headers)

    @property
    def origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.url))

    @property
    def places(self) -> set[str]:
        return places_in([self.url, self.body])

    @property
    def details_needed(self) -> set[str]:
        return super().details_needed | (self.places & {*UserDetail.values})

    def send(self, arguments: dict[str, Any], user: Mapping[str, str], key: str) -> str:
        from apps.integrations.actions.sending import send  # It needs this model.

        return send(self, arguments, user, key)
