"""Uploading a history, choosing its chats, and watching it being stored."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.core.uploads import takes_files_up_to
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.forms import number_from, numbers_from, posted, show_refusal
from apps.dashboard.frames import cards_page, in_zone, page_of
from apps.dashboard.mapping_form import MappingForm
from apps.imports import report, uploads
from apps.imports.mapping import map_columns
from apps.imports.models import Import, Part, Sample
from apps.imports.removal import delete_import
from apps.imports.samples import sample_of

PER_PAGE = 20
PARTS_PER_PAGE = 200


class ReviewForm(forms.Form):
    sessions_as = forms.ChoiceField(label=_("Sessions continue"), choices=Import.SessionsAs, widget=forms.RadioSelect)
    rows_as = forms.ChoiceField(label=_("Rows come in"), choices=Import.RowsAs, widget=forms.RadioSelect)
    cards = forms.BooleanField(label=_("Make cards of these messages"), required=False)
    consent = forms.BooleanField(label=_("The people in these chats have agreed to this"))

    def __init__(self, data: Any, upload: Import) -> None:
        super().__init__(data, initial={name: getattr(upload, name) for name in ("sessions_as", "rows_as", "cards")})
        asked = {
            Import.Kind.KNOWLEDGE.value: ["rows_as"],
            Import.Kind.SESSIONS.value: ["sessions_as", "cards", "consent"],
        }
        self.fields = {name: self.fields[name] for name in asked.get(upload.kind, ["cards", "consent"])}

    def options(self) -> dict[str, Any]:
        """The choices that are valid, also while the consent is still missing."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if name != "consent"}


@takes_files_up_to(uploads.LARGEST, too_large=uploads.TooLarge)
@form_page()
def imports(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method == "POST":
        if (file := request.FILES.get("file")) is None:
            raise Refusal(str(_("Choose a file first.")))
        given: dict[str, Any] = {"name": file.name or "", "size": file.size or 0, "content": file}
        return redirect(uploads.start_import(bot=bot, **given, by=request.member, review=True))
    listed = page_of(request, uploads.imports_of(bot).order_by("-created_at"), PER_PAGE)
    context: dict[str, Any] = {"page": listed, "working": any(upload.is_working for upload in listed)}
    if is_htmx(request):
        return in_zone(request, "cards/_imports", bot, **context)
    return cards_page(request, "imports", bot, "imports", largest=uploads.LARGEST, **context)


@form_page()
def import_page(request: MemberRequest, upload: Import) -> HttpResponse:
    if upload.deleted:
        raise Http404
    if is_htmx(request) and request.method != "POST":
        return (
            in_zone(request, "cards/_import_progress", upload.bot, upload=upload)
            if upload.is_working
            else HttpResponseClientRefresh()
        )
    if upload.awaits_mapping:
        return redirect("import-columns", upload.id)
    form = ReviewForm(posted(request), upload)
    if request.method == "POST" and (response := _review(request, upload, form)):
        return response
    parts = uploads.parts_of(upload).select_related("chat").order_by("outcome", "-messages", "number")
    context: dict[str, Any] = {"upload": upload, "page": page_of(request, parts, PARTS_PER_PAGE)}
    context["left_out"] = report.explained(upload)
    if upload.awaits_review:
        context["can_be_mapped"] = Sample.objects.filter(upload=upload).exists()
        context["listing"] = uploads.listing_of(upload)
        return cards_page(
            request, "review", upload.bot, "imports", form=form, chosen=uploads.chosen_in(upload), **context
        )
    occupied = parts.filter(outcome=Part.Outcome.OCCUPIED).count()
    return cards_page(request, "import", upload.bot, "imports", occupied=occupied, **context)


@form_page()
def columns(request: MemberRequest, upload: Import) -> HttpResponse:
    try:
        sample = sample_of(upload)
    except Refusal:
        return redirect(upload)
    form = MappingForm(posted(request), sample)
    if form.is_bound and request.POST.get("version", form.stamp) != form.stamp:
        form.add_error(None, _("The columns were chosen differently meanwhile. Send this again to use your choice."))
    if form.is_valid():
        try:
            map_columns(upload=upload, mapping=form.mapping())
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            return redirect(upload)
    context: dict[str, Any] = {"upload": upload, "sample": sample, "form": form, "left_out": report.explained(upload)}
    return cards_page(request, "columns", upload.bot, "imports", **context)


@action()
def make_cards(request: MemberRequest, upload: Import) -> HttpResponse:
    uploads.make_cards_of(upload=upload)
    return redirect("card-runs", upload.bot_id)


@action()
def delete(request: MemberRequest, upload: Import) -> HttpResponse:
    if "discard" in request.POST and upload.confirmed_at and not upload.awaits_mapping:
        messages.error(request, _("Nothing was discarded: the import was started meanwhile."))
        return redirect(upload)
    delete_import(upload=upload)
    messages.success(request, _("The import is deleted. A large one takes some minutes to leave chats and cards."))
    return redirect("imports", upload.bot_id)


def _review(request: MemberRequest, upload: Import, form: ReviewForm) -> HttpResponse | None:
    """Handle the review form. Each change and each button, paging included, first stores all that is chosen."""
    given = request.POST
    ticks: dict[str, Any] = {"shown": numbers_from(given, "shown"), "taken": numbers_from(given, "take")}
    every = given["every"] == "yes" if "every" in given else None
    uploads.keep_choices(upload=upload, listing=given.get("listing"), **ticks, every=every, **form.options())
    if is_htmx(request):
        return in_zone(request, "cards/_review_figures", upload.bot, upload=upload, chosen=uploads.chosen_in(upload))
    if "every" in given or "page" in given:
        number = number_from(given, "page") or number_from(request.GET, "page") or 1
        return redirect(f"{upload.get_absolute_url()}?page={number}")
    if form.is_valid():
        try:
            uploads.confirm_import(upload=upload, by=request.member, **form.options())
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            return redirect(upload)
    return None
