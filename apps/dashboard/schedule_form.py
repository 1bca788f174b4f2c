"""A schedule as a form."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.dates import MONTHS, WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.bots.validators import at_most, holds_no_token
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat
from apps.chats.zones import zone_label
from apps.core.errors import Refusal
from apps.core.text import shorten
from apps.dashboard.audience_form import ALL, NOW, PRIVATE, AudienceForm
from apps.dashboard.forms import id_from, show_refusal
from apps.dashboard.merging import MergingForm
from apps.dashboard.repeats import CONFIRMED
from apps.memory.people import headings_of
from apps.schedules.audience import FILTERS
from apps.schedules.models import LONGEST_TEXT, LONGEST_TITLE, Schedule
from apps.schedules.timing import WEEKDAYS, Repeat
from apps.schedules.validation import PARTS, PARTS_OF, in_utc, read_moment

OFFERED_CHATS = 50
_QUIET = ("quiet_from", "quiet_until")


class ScheduleForm(MergingForm, AudienceForm):
    """The schedule form. The fields that the chosen repeat does not use are hidden and ignored."""

    to = forms.ChoiceField(label=_("Send to"), help_text=_("For a chat that is not listed, open it under People."))
    kind = forms.ChoiceField(
        label=_("What to send"),
        choices=[("text", _("This text, as written")), ("prompt", _("The bot's answer to this prompt"))],
        initial="text",
        widget=forms.RadioSelect,
        help_text=_(
            "A prompt runs with each chat's memory and tools, and counts as a reply. "
            "Give it a condition, and the bot keeps silent where that is not met."
        ),
    )
    text = forms.CharField(
        label=_("Text"), widget=forms.Textarea({"rows": 4}), validators=[at_most(LONGEST_TEXT), holds_no_token]
    )
    title = forms.CharField(
        label=_("Title"),
        required=False,
        max_length=LONGEST_TITLE,
        help_text=_("Optional. People see it in /reminders beforehand, in place of a fixed text."),
    )
    repeat = forms.ChoiceField(label=_("When"), choices=Repeat.choices, initial=Repeat.ONCE)
    at = forms.CharField(label=_("Date and time"), required=False, widget=forms.TextInput({"type": "datetime-local"}))
    weekdays = forms.MultipleChoiceField(
        label=_("Days"),
        required=False,
        choices=[(day, WEEKDAYS_ABBR[number]) for number, day in enumerate(WEEKDAYS)],
        widget=forms.CheckboxSelectMultiple,
    )
    month = forms.TypedChoiceField(
        label=_("Month"), required=False, choices=list(MONTHS.items()), coerce=int, empty_value=None
    )
    day = forms.IntegerField(
        label=_("Day of the month"),
        required=False,
        help_text=_("In a monthly repeat, a shorter month takes its last day."),
    )
    time = forms.TimeField(
        label=_("Time"),
        required=False,
        widget=forms.TimeInput({"type": "time"}, "%H:%M"),
        help_text=_("In each chat's own time zone, or the bot's if it has named none."),
    )
    minutes = forms.IntegerField(label=_("Minutes between messages"), required=False, help_text=_("15 or more."))
    quiet_from = forms.TimeField(
        label=_("Quiet hours begin"), required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    quiet_until = forms.TimeField(
        label=_("Quiet hours end"), required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )

    def __init__(
        self,
        data: QueryDict | None,
        bot: Bot,
        *,
        chat: Chat | None = None,
        schedule: Schedule | None = None,
        asked: Mapping[str, Any] | None = None,
    ) -> None:
        """`chat` is the one to offer first. `asked` is the query of a link from the people table."""
        self._schedule, self._bot, self._chats = schedule, bot, dict[str, Chat]()
        zone = ((schedule and schedule.chat) or bot).zone
        linked = {name: value for name, value in (asked or {}).items() if name in ("to", *FILTERS)}
        super().__init__(data, initial=_initial(schedule, zone) if schedule else {"to": chat and chat.id} | linked)
        self.headings = headings_of(bot)
        self.offer(self.headings)
        if schedule is None:
            self.unmerged = tuple(self.fields)
        about = (
            _("In the time zone %(zone)s.")
            if schedule
            else _("In the bot's time zone, %(zone)s, unless the one chat has its own.")
        )
        self.fields["at"].help_text = about % {"zone": zone_label(zone)}
        everyone = [(PRIVATE, _("All private chats")), (ALL, _("All chats, groups too"))]
        if schedule and schedule.chat_id:
            del self.fields["to"]
        elif schedule:
            self.fields["to"] = forms.ChoiceField(label=_("Send to"), choices=everyone)
        else:
            latest = (
                Chat.objects.filter(bot=bot)
                .exclude(channel__in=channel_names(is_imported=True))
                .order_by("-last_message_at")
            )
            self._chats = {str(one.id): one for one in (*[chat] * bool(chat), *latest[:OFFERED_CHATS]) if one}
            if data and (chosen := data.get("to")) not in self._chats and (chat_id := id_from(data, "to")):
                # The chosen chat may have dropped out of the latest since the form was shown.
                self._chats |= {str(chosen): one for one in latest.filter(id=chat_id)}
            names = [(key, _name_of(one)) for key, one in self._chats.items()]
            self.choose("to", [("", "—"), (_("Everyone in Telegram"), everyone), (_("One chat"), names)])
            self.choose("repeat", [(NOW, _("Right away")), *Repeat.choices])

    def clean_at(self) -> datetime | None:
        """Parse the time. An unchanged time keeps its stored seconds, which the input does not show."""
        if self.cleaned_data.get("repeat") != Repeat.ONCE or not (text := self.cleaned_data["at"]):
            return None
        if self._schedule and "at" not in self.changed_data:
            return self._schedule.at
        try:
            return in_utc(read_moment(text), (self.chat or self._bot).zone, timezone.now())
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None

    @property
    def confirmation(self) -> str:
        """What the button that confirms these values posts. Values changed after the question get a new one."""
        values = self.values | {"at": self.cleaned_data["at"]}  # “Right away” is another moment each time.
        return hashlib.sha256(repr(sorted(values.items())).encode()).hexdigest()

    @property
    def is_confirmed(self) -> bool:
        return self.data.get(CONFIRMED) == self.confirmation

    @property
    def shown(self) -> dict[str, Any]:
        """What the page's inputs hold."""
        return {name: self[name].value() for name in self.fields}

    def show(self, refusal: Refusal) -> None:
        show_refusal(self, Refusal(refusal.detail, field=refusal.field.removeprefix("audience.")))

    @property
    def chat(self) -> Chat | None:
        return self._schedule.chat if self._schedule else self._chats.get(self.cleaned_data.get("to", ""))

    @property
    def values(self) -> dict[str, Any]:
        given = self.cleaned_data
        said = {"text": given["text"], "title": given["title"], "is_prompt": given["kind"] == "prompt"}
        said["private_only"] = given.get("to") == PRIVATE
        if self.chat is None:
            said |= self.audience_values | {name: given[name] for name in _QUIET}
        if given["repeat"] == NOW:
            return said | {"at": timezone.now()}
        parts = ("minutes",) if given["repeat"] == Repeat.INTERVAL else PARTS_OF[given["repeat"]]
        return said | {name: given[name] for name in ("repeat", *parts)}


def _initial(schedule: Schedule, zone: ZoneInfo) -> dict[str, Any]:
    shown = {name: getattr(schedule, name) for name in ("text", "title", "repeat", *PARTS) if name != "at"}
    shown |= {name: getattr(schedule, name) for name in (*_QUIET, "max_unanswered")} | (schedule.audience or {})
    shown["month"] = schedule.month or 1  # The list has no empty choice, so a browser posts its first.
    if schedule.at and schedule.repeat == Repeat.ONCE:
        shown["at"] = f"{schedule.at.astimezone(zone):%Y-%m-%dT%H:%M}"
    return shown | {"to": PRIVATE if schedule.private_only else ALL, "kind": "prompt" if schedule.is_prompt else "text"}


def _name_of(chat: Chat) -> str:
    where = "" if chat.channel_type.is_main else f"{chat.get_channel_display()}: "
    return shorten(f"{where}{chat.name}", 60) + "".join(
        f" ({mark})" for mark in (chat.topic, zone_label(chat.time_zone)) if mark
    )
