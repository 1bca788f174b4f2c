"""The form on which an owner says which column of a table is which."""

import hashlib
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.imports.mapping import DateOrder, SeveralPeople, TableKind
from apps.imports.models import Sample
from apps.imports.readers.columns import ROLES
from apps.imports.readers.mapping import COLUMNS, Mapping, Role

_ROLES = [
    (Role.PERSON.value, pgettext_lazy("a speaker in a table", "The person")),
    (Role.BOT.value, pgettext_lazy("a speaker in a table", "The bot")),
    (Role.SKIP.value, pgettext_lazy("a speaker in a table", "Leave out")),
]


def _column(label: Any, help_text: Any = "", *, required: bool = False) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, help_text=help_text, required=required)


def _field_for(speaker: str) -> str:
    return f"role-{speaker.lower().encode().hex()}"


class MappingForm(forms.Form):
    kind = forms.ChoiceField(label=_("The rows are"), choices=TableKind)
    chat = _column(_("Which chat"), _("Rows with the same value become one chat, so each person needs their own."))
    text = _column(_("What was said"), required=True)
    speaker = _column(_("Who speaks"), _("Tells the person from the bot."))
    time = _column(_("When"))
    order = _column(_("Message number"), _("Orders the messages that have no time, or the same time."))
    name = _column(_("Their name"), _("In a table of knowledge, the heading."))
    person = _column(_("The person's id"), _("Used to check that no chat holds two people."))
    answer = _column(_("The bot's answer"), _("If one row holds both a question and its answer."))
    clock = _column(_("Time of day"), _("If it is not in the same column as the date."))
    metadata = _column(_("Metadata"))
    single_chat = forms.CharField(
        label=_("One id for all rows"),
        help_text=_("Only if the whole table is one person's chat."),
        required=False,
        max_length=255,
    )
    other_speakers = forms.ChoiceField(
        label=_("Any other speaker"), choices=[("", _("Ask me")), *_ROLES], required=False
    )
    several_people = forms.ChoiceField(
        label=_("If a chat has several names"), choices=[("", _("Ask me")), *SeveralPeople.choices], required=False
    )
    dates = forms.ChoiceField(
        label=_("03/04 means"), choices=[("", _("As the other rows show")), *DateOrder.choices], required=False
    )
    header_is_data = forms.BooleanField(label=_("The first row is a message, not the columns' names"), required=False)

    def __init__(self, data: Any, sample: Sample) -> None:
        super().__init__(data, initial=sample.mapping)
        self._shown = Mapping(**sample.mapping)
        for what in COLUMNS:
            field = self.fields[what]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [("", "—"), *((name, name) for name in sample.columns)]
        # Each is named by its value, since an erasure may shorten the list while the form is open.
        self._speakers = {_field_for(one["value"]): one["value"] for one in sample.speakers}
        for name, value in self._speakers.items():
            self.fields[name] = forms.ChoiceField(
                label=value or _("No speaker is named"),
                choices=[("", "—"), *_ROLES],
                initial=(ROLES | self._shown.roles).get(value.lower()),
                required=False,
            )

    @property
    def stamp(self) -> str:
        """Changes with the stored mapping and its speakers, so that choices made before do not return over it."""
        return hashlib.sha256(repr((self._shown, self._speakers)).encode()).hexdigest()[:16]

    @property
    def speakers(self) -> Iterator[forms.BoundField]:
        return (self[name] for name in self._speakers)

    @property
    def shows_more(self) -> bool:
        """Whether one of the rarer fields is filled in or wrong, and so must not be folded away."""
        rare = ("answer", "clock", "metadata", "single_chat", "several_people", "dates", "header_is_data")
        return any(self[name].value() or self[name].errors for name in rare) or bool(self["chat"].errors)

    def mapping(self) -> Mapping:
        given = dict(self.cleaned_data)
        roles = {value.lower(): role for name, value in self._speakers.items() if (role := given.pop(name))}
        kept = {value: role for value, role in self._shown.roles.items() if _field_for(value) not in self._speakers}
        # The listed speakers are values of the column that was chosen before.
        return Mapping(**given, roles=kept | roles if given["speaker"] == self._shown.speaker else {})
