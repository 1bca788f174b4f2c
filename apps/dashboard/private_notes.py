"""The members' own notes beside a chat."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.bots.validators import at_most
from apps.chats.models import Chat, PrivateNote
from apps.chats.private_notes import LONGEST_NOTE, add_private_note, private_notes_of
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, is_htmx
from apps.dashboard.forms import cleaned, show_refusal
from apps.dashboard.frames import chat_page, in_zone


class PrivateNoteForm(forms.Form):
    text = forms.CharField(
        label=_("New private note"),
        validators=[at_most(LONGEST_NOTE)],
        error_messages={"required": _("Write something first.")},
        widget=forms.Textarea({"rows": 2}),
    )

    prefix = "note"  # The page has another form with a `text` field.


def notes_panel(chat: Chat, form: PrivateNoteForm | None = None) -> dict[str, Any]:
    notes = private_notes_of(chat).select_related("member__user")
    return {"private_notes": notes, "note_form": form or PrivateNoteForm()}


@action()
def add_note(request: MemberRequest, chat: Chat) -> HttpResponse:
    """With htmx only the panel is replaced, so that a half-written answer to the client stays."""
    form = PrivateNoteForm(cleaned(request.POST))
    if form.is_valid():
        try:
            add_private_note(chat=chat, text=form.cleaned_data["text"], by=request.member)
        except Refusal as refusal:
            show_refusal(form, refusal)
    panel = notes_panel(chat, form if form.errors else None)
    if is_htmx(request):
        return in_zone(request, "chat/_private_notes", chat.bot, chat=chat, **panel)
    return chat_page(request, "private_notes", chat, "", **panel) if form.errors else _back_to(chat)


@action()
def delete_note(request: MemberRequest, privatenote: PrivateNote) -> HttpResponse:
    privatenote.delete()
    return _back_to(privatenote.chat)


def _back_to(chat: Chat) -> HttpResponse:
    return redirect(f"{chat.get_absolute_url()}#private-notes")
