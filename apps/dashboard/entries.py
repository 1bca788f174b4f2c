"""Changing a chat's memory by hand."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.chats.models import Chat
from apps.core.errors import Conflict, Refusal
from apps.dashboard.access import MemberRequest, action, form_page, go_back
from apps.dashboard.forms import cleaned, number_from, posted, show_refusal
from apps.dashboard.frames import chat_page
from apps.memory import editing
from apps.memory.failures import retry_updates
from apps.memory.inspection import Row, inspect_memory
from apps.memory.models import Entry, Trait
from apps.memory.profile import delete_trait
from apps.memory.prompt import fold


class EntryForm(forms.Form):
    """Identifies a slot rather than an entry, so that the form still saves if the entry was deleted meanwhile."""

    label = forms.CharField(
        label=_("Field or note"), widget=forms.TextInput({"list": "labels", "autocomplete": "off", "autofocus": True})
    )
    value = forms.CharField(label=_("Value"), widget=forms.Textarea({"rows": 3, "autofocus": True}))
    pinned = forms.BooleanField(
        label=_("Pin it, so that the model cannot change it"), required=False, show_hidden_initial=True
    )
    subject = forms.UUIDField(required=False, widget=forms.HiddenInput)
    day = forms.DateField(required=False, widget=forms.HiddenInput)


def back_to(request: MemberRequest, chat: Chat, anchor: str = "") -> HttpResponse:
    own = chat.channel_type.is_test and chat.external_id == str(request.member.id)
    return redirect((chat.bot if own else chat).get_absolute_url() + anchor)


@form_page()
def edit_memory(request: MemberRequest, chat: Chat) -> HttpResponse:
    """Edit the slot that `?label=&subject=&day=` names. Without a label, add a value."""
    form, conflict = EntryForm(posted(request)), False
    place = form if form.data else EntryForm(cleaned(request.GET))
    place.is_valid()
    label, subject, day = (place.cleaned_data.get(name) for name in ("label", "subject", "day"))
    memory = inspect_memory(chat, until=day)
    row = next((row for row in memory.current + memory.earlier if _is_at(row, label, subject, day)), None)
    # The member meant to add a value, so do not overwrite one unasked.
    if form.is_valid() and row and row.entry and "replaces" not in request.POST:
        form.add_error(None, _("Memory already has a value under this label."))
        conflict = True
    if form.is_valid():
        if "pinned" not in form.changed_data:  # Somebody else may have changed the pin since the form was shown.
            del form.cleaned_data["pinned"]
        try:
            editing.set_value(
                chat=chat, by=request.member, seen=number_from(request.POST, "version"), **form.cleaned_data
            )
        except Refusal as refusal:
            show_refusal(form, refusal)
            conflict = isinstance(refusal, Conflict)
        else:
            return back_to(request, chat, "#memory")
    if not form.is_bound:
        entry = row and row.entry
        stored = {"value": entry.value, "pinned": entry.pinned} if entry else {}
        form = EntryForm(initial={"label": label, "subject": subject, "day": day and day.isoformat()} | stored)
    return chat_page(request, "entry", chat, "", form=form, row=row, memory=memory, conflict=conflict)


def _is_at(row: Row, label: str | None, subject: object, day: object) -> bool:
    return fold(row.key) == fold(label or "") and row.slot.subject == subject and day in (row.day, None)


@action()
def pin_entry(request: MemberRequest, entry: Entry) -> HttpResponse:
    pinned = request.POST.get("pinned") == "yes"
    editing.edit_entry(entry=entry, by=request.member, pinned=pinned, seen=number_from(request.POST, "version"))
    return back_to(request, entry.chat, "#memory")


@action()
def delete_entry(request: MemberRequest, entry: Entry) -> HttpResponse:
    editing.delete_entry(entry=entry, by=request.member, seen=number_from(request.POST, "version"))
    if request.entitlements.memory:
        messages.success(request, _("The entry is deleted. The timeline can bring it back."))
    else:
        messages.success(request, _("The entry is deleted. Bringing it back from the timeline needs Plus."))
    return back_to(request, entry.chat)


@action()
def retry(request: MemberRequest, chat: Chat) -> HttpResponse:
    retry_updates(chat=chat)
    return back_to(request, chat)


@action()
def remove_trait(request: MemberRequest, trait: Trait) -> HttpResponseBase:
    delete_trait(trait=trait)
    return go_back(request)
