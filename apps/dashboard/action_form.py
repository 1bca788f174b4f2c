"""The form in which an owner describes an HTTP action, with a row for each value that it sends."""

import json
import re
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.cards.naming.spelling import in_latin
from apps.dashboard.merging import MergingForm
from apps.integrations.models import Action
from apps.integrations.models.tools import UserDetail
from apps.llm.calls import Json

SPARE_ROWS = 8  # The style sheet shows only the first empty one.
MOST_ROWS = 40

_KINDS: dict[str, tuple[Any, Json]] = {
    "text": (_("Text"), {"type": "string"}),
    "number": (_("Number"), {"type": "number"}),
    "integer": (_("Whole number"), {"type": "integer"}),
    "boolean": (_("Yes or no"), {"type": "boolean"}),
    "date": (_("Date"), {"type": "string", "format": "date"}),
    "email": (_("Email address"), {"type": "string", "format": "email"}),
}
_SOURCES: list[Any] = [
    (_("The bot takes it from the chat"), [(name, label) for name, (label, _schema) in _KINDS.items()]),
    (_("Remembot fills it in about the person"), UserDetail.choices),
]
_PLAIN = ("title", "name", "description", "method", "url", "encoding", "writes", "confirm", "callers", "enabled")


class ActionForm(MergingForm, forms.Form):
    unmerged = ("headers", "drop_headers")

    title = forms.CharField(
        label=_("Title"), max_length=100, widget=forms.TextInput({"placeholder": _("Find an order")})
    )
    description = forms.CharField(
        label=_("When should the bot use it?"),
        max_length=1000,
        widget=forms.Textarea({"rows": 2, "placeholder": _("When somebody asks where their order is.")}),
    )
    method = forms.ChoiceField(label=_("Method"), choices=Action.Method.choices)
    url = forms.CharField(
        label=_("Address"),
        max_length=2000,
        widget=forms.TextInput({"placeholder": "https://shop.example/api/orders/{number}", "inputmode": "url"}),
        help_text=_("Both are in your system's API guide. Put a value's name in braces where it belongs."),
    )
    headers = forms.CharField(
        label=_("Secret headers"),
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "Authorization: Bearer …", "autocomplete": "off"}),
        help_text=_("One on each line. They are stored encrypted, and are shown neither to you nor to the model."),
    )
    drop_headers = forms.BooleanField(label=_("Remove the saved headers"), required=False)
    writes = forms.TypedChoiceField(
        label=_("What it does"),
        choices=[("False", _("It only looks something up")), ("True", _("It changes something, such as a booking"))],
        coerce=lambda given: given == "True",
        widget=forms.RadioSelect,
    )
    confirm = forms.BooleanField(label=_("Ask the person to confirm with a button"), required=False)
    callers = forms.ChoiceField(label=_("Who may use it"), choices=Action.Callers.choices)
    enabled = forms.BooleanField(label=_("The bot uses this action"), required=False)
    name = forms.CharField(label=_("Name for the model"), required=False, max_length=64)
    encoding = forms.ChoiceField(label=_("Format of the body"), choices=Action.Encoding.choices)
    body = forms.JSONField(
        label=_("Body"),
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": '{"fields": {"PHONE": "{phone}"}}'}),
        help_text=_("Only if your system needs nested or fixed values. Values that have no place are added to it."),
    )

    def __init__(self, data: QueryDict | None, action: Action | None = None) -> None:
        self.action = action
        initial: dict[str, Any] = {"method": "GET", "encoding": "json", "confirm": True}
        initial |= {"callers": Action.Callers.EVERYONE, "enabled": True}
        rows = _rows_of(action) if action else []
        if action:
            initial = {name: getattr(action, name) for name in (*_PLAIN, "body")} | {"title": action.label}
            initial["confirm"] = action.confirm or not action.writes
        for number, row in enumerate(rows):
            initial |= {f"{part}{number}": value for part, value in row.items()}
        posted = max(
            (int(key[3:]) + 1 for key in data or () if re.fullmatch(r"key\d\d?", key) and data and data[key]), default=0
        )
        self.row_count = max(len(rows), min(max(len(rows), posted) + SPARE_ROWS, MOST_ROWS))
        super().__init__(data, initial=initial)
        for number in range(self.row_count):
            self._add_row(number, rows[number]["kind"] if number < len(rows) else "")

    @property
    def rows(self) -> list[dict[str, forms.BoundField]]:
        parts = ("key", "kind", "about", "optional")
        return [{part: self[f"{part}{number}"] for part in parts} for number in range(self.row_count)]

    def clean_headers(self) -> dict[str, str]:
        lines = [line.partition(":") for line in self.cleaned_data["headers"].splitlines() if line.strip()]
        if not all(colon for _name, colon, _value in lines):
            raise forms.ValidationError(_("Write each header as its name, a colon and its value."))
        return {name: value for name, _colon, value in lines}

    def clean(self) -> dict[str, Any]:
        keys = [self.cleaned_data.get(f"key{number}") for number in range(self.row_count)]
        for number, key in enumerate(keys):
            if key and key in keys[:number]:
                self.add_error(f"key{number}", _("This name is used twice."))
            elif key == "" and self.cleaned_data.get(f"about{number}"):
                self.add_error(f"key{number}", self.fields["title"].error_messages["required"])
        return self.cleaned_data

    @property
    def values(self) -> dict[str, Any]:
        given = self.cleaned_data
        values = {name: given[name] for name in (*_PLAIN, "body")} | self._parameters()
        values["name"] = given["name"] or _name_from(given["title"])
        values["confirm"] &= values["writes"] or bool(self.action and self.action.confirm and not self.action.writes)
        return values | ({"headers": given["headers"]} if given["headers"] or given["drop_headers"] else {})

    def _add_row(self, number: int, stored_kind: str) -> None:
        kinds = [*_SOURCES, ("other", _("As it was set through the API"))] if stored_kind == "other" else _SOURCES
        self.fields[f"key{number}"] = forms.RegexField(
            r"^[\w.-]+$",
            label=_("Name in your system"),
            required=False,
            max_length=64,
            strip=True,
            widget=forms.TextInput({"placeholder": "number"}),
        )
        self.fields[f"kind{number}"] = forms.ChoiceField(label=_("Kind"), choices=kinds, required=False, initial="text")
        self.fields[f"about{number}"] = forms.CharField(label=_("What it is"), required=False, max_length=1000)
        self.fields[f"optional{number}"] = forms.BooleanField(label=_("Optional"), required=False)

    def _parameters(self) -> dict[str, Any]:
        """What a stored schema says beyond the rows is kept."""
        stored: Json = self.action.parameters if self.action else {"type": "object"}
        properties, required, filled = {}, [], {}
        for number in range(self.row_count):
            key, kind, about, optional = (self.cleaned_data[field.name] for field in self.rows[number].values())
            if not key:
                continue
            before = stored.get("properties", {}).get(self.initial.get(f"key{number}"))
            before = before if isinstance(before, dict) else {}
            if kind in UserDetail.values:
                filled[key] = kind
            keeps = before and kind in ("other", _kind_of(before), *UserDetail.values)
            schema = dict(before if keeps else _KINDS.get(kind, _KINDS["text"])[1])
            if about != _about(before) or not keeps:
                schema = {name: value for name, value in schema.items() if name not in ("title", "description")}
                schema |= {"title" if len(about) <= 40 else "description": about} if about else {}
            properties[key] = schema
            required += [key] * (not optional)
        return {"parameters": stored | {"properties": properties, "required": required}, "filled": filled}


class TrialForm(forms.Form):
    """A field for each value that the model or Remembot would give."""

    prefix = "trial"

    def __init__(self, data: QueryDict | None, action: Action) -> None:
        super().__init__(data)
        self._names: dict[str, tuple[str, str]] = {}
        for number, row in enumerate(one for one in _rows_of(action) if one["key"] not in action.filled):
            kinds: dict[str, Any] = {"number": forms.FloatField, "integer": forms.IntegerField, "other": _JsonOrText}
            kind = forms.NullBooleanField if row["kind"] == "boolean" else kinds.get(row["kind"], forms.CharField)
            self.fields[f"a{number}"] = kind(label=row["about"][:60] or row["key"], required=not row["optional"])
            self._names[f"a{number}"] = ("arguments", row["key"])
        for number, detail in enumerate(sorted(action.details_needed)):
            self.fields[f"u{number}"] = forms.CharField(label=UserDetail(detail).label)
            self._names[f"u{number}"] = ("user", detail)

    @property
    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {"arguments": {}, "user": {}}
        for field, (part, name) in self._names.items():
            values[part][name] = self.cleaned_data[field]
        return values


class _JsonOrText(forms.CharField):
    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text


def _rows_of(action: Action) -> list[dict[str, Any]]:
    """Postgres does not keep the order of an object's keys, so the rows follow the list of required ones."""
    properties, required = action.parameters.get("properties", {}), action.parameters.get("required", ())
    return [
        {
            "key": key,
            "kind": action.filled.get(key) or _kind_of(properties[key]),
            "about": _about(properties.get(key)),
            "optional": key not in required,
        }
        for key in dict.fromkeys([*filter(properties.__contains__, required), *properties, *action.filled])
    ]


def _kind_of(schema: Any) -> str:
    core = {name: schema[name] for name in ("type", "format") if name in schema} if isinstance(schema, dict) else {}
    return next((kind for kind, (_label, same) in _KINDS.items() if core == same), "other")


def _about(schema: Any) -> str:
    return str(schema.get("description") or schema.get("title", "")) if isinstance(schema, dict) else ""


def _name_from(title: str) -> str:
    name = "_".join(re.findall(r"[a-z0-9]+", in_latin(title)))[:57]
    return name if name[:1].isalpha() else f"action_{name}".rstrip("_")
