"""The forms of an MCP server and of one of its tools."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.bots.validators import holds_no_token
from apps.dashboard.bot_form import TokenInput
from apps.dashboard.merging import MergingForm
from apps.integrations.mcp.approval import fillable
from apps.integrations.mcp.servers import LONGEST_NAME
from apps.integrations.models.mcp import McpTool
from apps.integrations.models.tools import UserDetail

_NOT_KEPT_BY_THE_BROWSER = {"autocomplete": "off", "spellcheck": "false"}


class SecretLines(forms.Textarea):
    """A text area that is never refilled."""

    def format_value(self, value: Any) -> None:
        return None


class ServerForm(MergingForm, forms.Form):
    url = forms.CharField(
        label=_("The server's address"),
        widget=forms.URLInput({"placeholder": "https://example.com/mcp", **_NOT_KEPT_BY_THE_BROWSER}),
    )
    name = forms.CharField(label=_("Title"), required=False, max_length=LONGEST_NAME, validators=[holds_no_token])
    token = forms.CharField(label=_("Access token"), required=False, widget=TokenInput(_NOT_KEPT_BY_THE_BROWSER))
    headers = forms.CharField(
        label=_("Secret headers"),
        required=False,
        widget=SecretLines({"rows": 2, "placeholder": "X-Api-Key: …", **_NOT_KEPT_BY_THE_BROWSER}),
    )
    forget = forms.BooleanField(label=_("Remove the saved token and headers"), required=False)

    unmerged = ("token", "headers", "forget")

    def clean_headers(self) -> dict[str, str]:
        lines = [line.partition(":") for line in self.cleaned_data["headers"].splitlines() if line.strip()]
        if not all(colon for _name, colon, _value in lines):  # Such a line may be a bare key, so it is not quoted.
            raise forms.ValidationError(_("Write each header as its name, a colon and its value."))
        return {name: value for name, _colon, value in lines}

    def clean(self) -> dict[str, Any]:
        """A secret that is left empty stays as it is saved."""
        forget = self.cleaned_data.pop("forget")
        return {name: one for name, one in self.cleaned_data.items() if one or forget or name == "name"}


class ToolForm(MergingForm, forms.Form):
    definition_hash = forms.CharField(widget=forms.HiddenInput)
    enabled = forms.BooleanField(label=_("The bot may use this tool"), required=False)
    callers = forms.ChoiceField(label=_("Who may cause a call"), choices=McpTool.Callers, widget=forms.RadioSelect)
    writes = forms.BooleanField(label=_("It changes something"), required=False)
    confirm = forms.BooleanField(label=_("Ask the person to confirm each call"), required=False)

    unmerged = ("definition_hash",)

    def __init__(self, data: QueryDict | None, tool: McpTool) -> None:
        initial = {name: getattr(tool, name) for name in self.base_fields}
        if tool.says_it_only_reads and not tool.approved_hash:
            initial |= {"writes": False, "confirm": False}
        super().__init__(data, initial=initial)
        # The server's names may hold anything, so the fields are numbered. The hash keeps the numbers' meaning.
        self.arguments = {f"argument_{number}": name for number, name in enumerate(fillable(tool))}
        choices = [("", _("The model, from the conversation")), *UserDetail.choices]
        for key, name in self.arguments.items():
            self.fields[key] = forms.ChoiceField(
                choices=choices, label=name, required=False, initial=tool.filled.get(name)
            )

    @property
    def argument_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self.arguments]

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        return values | {"filled": {name: values[key] for key, name in self.arguments.items() if values.get(key)}}
