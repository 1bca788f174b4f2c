"""The filters that the people table and a broadcast's audience share."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.memory.people import MOST_SILENT_DAYS, Heading, State, Test


class FiltersForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    state = forms.ChoiceField(label=_("Show"), required=False, choices=[("", _("All chats")), *State.choices])
    silent_days = forms.IntegerField(
        label=_("Silent for, days"), required=False, min_value=0, max_value=MOST_SILENT_DAYS
    )
    field = forms.ChoiceField(label=_("Field"), required=False)
    test = forms.ChoiceField(label=_("Condition"), required=False, choices=Test.choices, initial=Test.CONTAINS)
    value = forms.CharField(label=_("Value"), required=False, max_length=200)

    def offer(self, headings: Sequence[Heading]) -> None:
        self.choose("field", [("", "—"), *((heading.key, heading.label) for heading in headings)])

    def choose(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices
