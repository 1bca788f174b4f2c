"""Renaming, merging, splitting and deleting cards."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from apps.cards import display, editing
from apps.cards.loading import statements_on
from apps.cards.models import LONGEST_NAME, Card, Claim, Match
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, go_back
from apps.dashboard.forms import cleaned, id_from, ids_from, posted, show_refusal
from apps.dashboard.frames import cards_page, page_of
from apps.dashboard.merging import MergingForm

CANDIDATES_PER_PAGE = 20
LINES_PER_PAGE = 200


class TitleForm(forms.Form):
    title = forms.CharField(label=_("Name of the new card"), max_length=LONGEST_NAME, required=False)


class RenameForm(MergingForm, forms.Form):
    title = forms.CharField(label=_("Title"), max_length=LONGEST_NAME, required=False)

    def __init__(self, data: Any, label: display.Label) -> None:
        super().__init__(data, initial={"title": label.card.own_title})
        self.fields["title"].widget.attrs["placeholder"] = label.naming.best.text if label.naming.best else ""


@action()
def rename(request: MemberRequest, card: Card) -> HttpResponse:
    if "drop" in request.POST:
        editing.drop_other_title(card=card, title=cleaned(request.POST).get("drop", ""))
        return redirect(card)
    [label] = display.labels_of([card])
    form = RenameForm(posted(request), label)
    if not form.is_valid():
        return cards_page(request, "rename", card.bot, "cards", label=label, form=form)
    editing.rename_card(card=card, **form.cleaned_data)
    return redirect(card)


@form_page()
def merge(request: MemberRequest, card: Card) -> HttpResponse:
    if request.method == "POST":
        editing.merge_cards(card=card, other=get_object_or_404(Card, id=id_from(request.POST, "other")))
        messages.success(request, _("The cards are one now."))
        return redirect(card)
    words, people = cleaned(request.GET).get("q", "").strip(), Q(kind=Card.Kind.PERSON)
    found = display.cards_of(card.bot).filter(
        people if card.kind == Card.Kind.PERSON else ~people, display.called(words, card.bot)
    )
    listed = page_of(request, found.exclude(id=card.id).order_by("-statements", "id"), CANDIDATES_PER_PAGE)
    [label, *labels] = display.labels_of([card, *listed])
    return cards_page(
        request,
        "merge",
        card.bot,
        "cards",
        label=label,
        labels=labels,
        page=listed,
        words=words,
        chats=display.sole_chats_of(list(listed)),
    )


@form_page()
def split(request: MemberRequest, card: Card) -> HttpResponse:
    form = TitleForm(posted(request))
    chosen: dict[str, Any] = {name: ids_from(request.POST, name) for name in ("mentions", "statements")}
    if form.is_valid():
        try:
            new = editing.split_card(card=card, **chosen, **form.cleaned_data)
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("This is the new card. The two will not be merged again, unless by you."))
            return redirect(new)
    own = statements_on([card]).filter(mention__card=card).order_by("-said_at", "-seq", "id")
    statements, mentions = (page_of(request, rows, LINES_PER_PAGE) for rows in (own, display.mentions_on(card)))
    context: dict[str, Any] = {
        "label": display.labels_of([card])[0],
        "lines": display.whole_statements(list(statements)),
        "places": display.places_of(list(mentions)) if mentions.paginator.count > 1 else [],
        "page": max(statements, mentions, key=lambda listed: listed.paginator.num_pages),
        "form": form,
    }
    return cards_page(request, "split", card.bot, "cards", chosen=chosen, **context)


@action()
def delete(request: MemberRequest, card: Card) -> HttpResponse:
    editing.delete_card(card=card)
    messages.success(request, _("The card is deleted."))
    return redirect("cards", card.bot_id)


@action()
def tick(request: MemberRequest, claim: Claim) -> HttpResponseBase:
    editing.tick_task(claim=claim, done=request.POST.get("done") == "yes")
    return go_back(request)


@action()
def delete_statement(request: MemberRequest, claim: Claim) -> HttpResponseBase:
    cards = {claim.mention.card_id, *([claim.other.card_id] if claim.other else [])}
    editing.delete_statement(claim=claim)
    return (
        go_back(request) if Card.objects.filter(id__in=cards).count() == len(cards) else redirect("cards", claim.bot_id)
    )


@action()
def settle(request: MemberRequest, match: Match) -> HttpResponseBase:
    """Accept or reject a suggested merge. The card in `keep` survives, or else the one with more statements."""
    if request.POST.get("same") != "yes":
        editing.keep_apart(match=match)
        return go_back(request)
    kept = id_from(request.POST, "keep")
    card, other = sorted((match.card, match.other), key=lambda one: (one.id != kept, -one.statements))
    editing.merge_cards(card=card, other=other, keep_title=card.id == kept)
    messages.success(request, _("The cards are one now."))
    return go_back(request)
