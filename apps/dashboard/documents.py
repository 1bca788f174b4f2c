"""A bot's documents: uploading, watching them being read, and their passages."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.bots.models import Bot
from apps.core.uploads import takes_files_up_to
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx, page
from apps.dashboard.forms import number_from, posted
from apps.dashboard.frames import bot_page, in_zone, page_of
from apps.dashboard.merging import MergingForm
from apps.knowledge import documents as stored
from apps.knowledge.models import LONGEST_DESCRIPTION, Document

PER_PAGE = 30


class SendingForm(MergingForm, forms.Form):
    sendable = forms.BooleanField(label=gettext_lazy("The bot may send this file to anyone"), required=False)
    description = forms.CharField(
        label=gettext_lazy("Description"),
        required=False,
        max_length=LONGEST_DESCRIPTION,
        help_text=gettext_lazy("What it shows, or when to send it. The bot knows a picture only by this and its name."),
    )


@takes_files_up_to(
    stored.LARGEST, files=settings.DATA_UPLOAD_MAX_NUMBER_FILES, too_large=lambda: stored.Unacceptable("file_too_large")
)
@form_page()
def documents(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method == "POST":
        _upload(request, bot)
        return redirect("documents", bot.id)
    of_chats = request.GET.get("show") == "chats"
    found = Document.objects.filter(Q(chat__isnull=not of_chats), bot=bot, address="")
    listed = page_of(request, found.select_related("chat", "omission").order_by("-created_at"), PER_PAGE)
    reading = any(document.is_unfinished for document in listed)
    context: dict[str, Any] = {"page": listed, "of_chats": of_chats, "reading": reading}
    if is_htmx(request):
        return in_zone(request, "knowledge/_documents", bot, **context)
    limits = {"largest": stored.LARGEST}
    context["form"] = SendingForm()
    return bot_page(request, "knowledge/documents", bot, "documents", **context, **limits)


@form_page()
def document_page(request: MemberRequest, document: Document) -> HttpResponse:
    """Show a document's passages. `?at=POSITION` opens the page that holds that passage."""
    form = SendingForm(posted(request), initial={"sendable": document.sendable, "description": document.description})
    if form.is_valid():
        stored.change_document(document=document, **form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect(document)
    passages = stored.passages_of(document)
    before = passages.filter(position__lt=number_from(request.GET, "at") or 0).count()
    listed = page_of(request, passages, PER_PAGE, default=before // PER_PAGE + 1)
    section = "sites" if document.address else "documents"
    context = {"document": document, "page": listed, "form": form}
    return bot_page(request, "knowledge/document", document.bot, section, **context)


@page
def document_file(request: MemberRequest, document: Document) -> FileResponse:
    return stored.download(document)


@action()
def delete(request: MemberRequest, document: Document) -> HttpResponse:
    stored.delete_document(document=document)
    messages.success(request, _("The document is deleted."))
    return redirect("documents", document.bot_id)


def _upload(request: MemberRequest, bot: Bot) -> None:
    """Upload each posted file. A refused file does not stop the others."""
    if not request.FILES.getlist("file"):
        messages.error(request, _("Choose a file first."))
    form = SendingForm(posted(request))
    if not form.is_valid():
        messages.error(request, str(form.errors["description"][0]))
        return
    # What is left empty is not given, so that a file keeps the settings of the one that it replaces.
    given = {name: value for name, value in form.cleaned_data.items() if value} | {"replace": "replace" in request.POST}
    for file in request.FILES.getlist("file"):
        try:
            stored.upload_document(bot=bot, name=file.name or "", size=file.size or 0, content=file, **given)
        except stored.Unacceptable as refusal:
            messages.error(request, f"{file.name}: {refusal.detail}")
