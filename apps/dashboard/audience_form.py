"""Whom a broadcast goes to, as a part of the schedule form, and as the list that follows the owner's typing."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.dashboard.filters_form import FiltersForm
from apps.memory.people import Heading, State, Test
from apps.schedules.audience import FILTERS
from apps.schedules.editing import preview_schedule
from apps.schedules.models import HIGHEST_CAP, USUAL_CAP, Schedule
from apps.schedules.timing import Repeat

ALL, PRIVATE, NOW = "all", "private", "now"


class AudienceForm(FiltersForm):
    max_unanswered = forms.IntegerField(
        label=_("Stop after this many go unanswered"), required=False, min_value=0, max_value=HIGHEST_CAP
    )

    def offer(self, headings: Sequence[Heading]) -> None:
        """A removed field stays in the list. Otherwise the browser would choose none, and the audience would widen."""
        chosen = {self.initial.get("field"), self.data.get("field")} - {None, "", *(one.key for one in headings)}
        super().offer([*headings, *(Heading(str(key), str(_("A removed field"))) for key in chosen)])
        self.choose("state", [("", _("All chats")), *(one for one in State.choices if one[0] != State.LEFT)])
        about = _("It resumes once they write. If empty: %(usual)d for the silent, otherwise no limit. 0 is no limit.")
        self.fields["max_unanswered"].help_text = about % {"usual": USUAL_CAP}

    @property
    def is_narrowed(self) -> bool:
        return any(self[name].value() for name in FILTERS if name != "test")

    @property
    def audience_values(self) -> dict[str, Any]:
        given = self.cleaned_data
        audience = {name: given[name] for name in FILTERS if given[name] not in (None, "")}
        if given["test"] in (Test.FILLED, Test.EMPTY):  # The value is hidden then.
            audience.pop("value", None)
        if not given["field"] and given["test"] == Test.CONTAINS:  # The list of tests has no empty choice.
            del audience["test"]
        return {"audience": audience or None, "max_unanswered": given["max_unanswered"]}


def reach_of(
    given: Mapping[str, Any], bot: Bot, headings: Sequence[Heading], schedule: Schedule | None
) -> dict[str, Any]:
    """The context of `_reach.html`, for what the schedule form holds."""
    if given.get("to") not in (ALL, PRIVATE):
        return {}
    form = AudienceForm(given)
    form.offer(headings)
    if not form.is_valid():
        return {"trouble": next(iter(form.errors.values()))[0]}
    values = form.audience_values | {"private_only": given["to"] == PRIVATE, "is_prompt": given.get("kind") == "prompt"}
    values["repeat"] = given["repeat"] if given.get("repeat") in Repeat.values else Repeat.ONCE
    try:
        return {"preview": preview_schedule(bot=bot, schedule=schedule, values=values)}
    except Refusal as refusal:
        return {"trouble": refusal.detail}
