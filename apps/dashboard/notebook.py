"""The notes and the failure log of a bot's chats."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from apps.assistant.vault.archive import vault_of
from apps.bots.models import Bot
from apps.core.errors import Conflict, Refusal
from apps.dashboard.access import MemberRequest, action, form_page, go_back, page
from apps.dashboard.forms import cleaned, number_from, posted, show_refusal
from apps.dashboard.frames import bot_page, chat_in, page_of
from apps.notebook.failure_log import count_by_reason
from apps.notebook.models import LONGEST_TITLE, FailureLogEntry, Note
from apps.notebook.notes import delete_note, edit_note, holding, versions_of

PER_PAGE = 30
VERSIONS_PER_PAGE = 10


class NoteForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=LONGEST_TITLE)
    text = forms.CharField(label=_("Text"), widget=forms.Textarea({"rows": 14}))


@page
def notes(request: MemberRequest, bot: Bot) -> HttpResponse:
    chat, words = chat_in(request, bot), cleaned(request.GET).get("q", "").strip()
    found = Note.objects.filter(Q(chat=chat) if chat else Q(), bot=bot).select_related("chat").order_by("-updated_at")
    found = found.filter(holding(words, bot.id)) if words else found
    context: dict[str, Any] = {"page": page_of(request, found, PER_PAGE), "words": words, "of_chat": chat}
    return bot_page(request, "assistant/notes", bot, "notes", **context)


@page
def vault(request: MemberRequest, bot: Bot) -> FileResponse:
    return vault_of(bot)


@form_page()
def note_page(request: MemberRequest, note: Note) -> HttpResponse:
    form = NoteForm(posted(request), initial={"title": note.title, "text": note.text})
    seen = number_from(request.POST, "version") or note.version
    if form.is_valid():
        try:
            edit_note(note=note, by=request.member, seen_version=seen, **form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
            # The member has now seen the conflict, so the next save may overwrite.
            seen = note.version if isinstance(refusal, Conflict) else seen
        else:
            messages.success(request, _("Saved."))
            return redirect(note)
    listed = page_of(request, versions_of(note), VERSIONS_PER_PAGE)
    shown = list(versions_of(note)[listed.start_index() - 1 : listed.end_index() + 1])
    changes = list(zip(shown, [*shown[1:], None], strict=True))[:VERSIONS_PER_PAGE]
    context: dict[str, Any] = {"note": note, "form": form, "seen": seen, "page": listed, "changes": changes}
    return bot_page(request, "assistant/note", note.bot, "notes", **context)


@action()
def restore_note(request: MemberRequest, note: Note) -> HttpResponse:
    version = get_object_or_404(versions_of(note), number=number_from(request.POST, "to") or 0)
    edit_note(note=note, title=version.title, text=version.text, by=request.member)
    messages.success(request, _("The note reads as version %(number)d did.") % {"number": version.number})
    return redirect(note)


@action()
def remove_note(request: MemberRequest, note: Note) -> HttpResponse:
    delete_note(note=note)
    messages.success(request, _("The note is deleted."))
    return redirect("notes", note.bot_id)


@page
def failure_log(request: MemberRequest, bot: Bot) -> HttpResponse:
    chat = chat_in(request, bot)
    log = FailureLogEntry.objects.filter(Q(chat=chat) if chat else Q(), bot=bot)
    listed = page_of(request, log.select_related("chat", "source").order_by("-day", "-created_at"), PER_PAGE)
    context: dict[str, Any] = {"page": listed, "tallies": count_by_reason(log), "of_chat": chat}
    return bot_page(request, "assistant/failure_log", bot, "failure-log", **context)


@action()
def remove_failure(request: MemberRequest, failure: FailureLogEntry) -> HttpResponseBase:
    failure.delete()
    return go_back(request)
