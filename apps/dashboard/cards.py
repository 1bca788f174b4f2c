"""Browsing cards, tasks and suggestions."""

import inspect
from typing import Any

from django.db.models import Count, Q
from django.http import HttpResponse

from apps.assistant.vault import client as vault_client
from apps.bots.models import Bot
from apps.cards import display
from apps.cards.deck import matches_of
from apps.cards.loading import best_statements_on, statements_on
from apps.cards.models import Card
from apps.cards.runs import runs_of
from apps.core.mail import public_address
from apps.dashboard.access import MemberRequest, page
from apps.dashboard.card_editing import RenameForm
from apps.dashboard.forms import cleaned
from apps.dashboard.frames import cards_page, page_of

CARDS_PER_PAGE = 48
LINES_PER_PAGE = 150
TASKS_PER_PAGE = 50
PAIRS_PER_PAGE = 10
LINES_OF_A_PAIR = 4
SHOWN_PLACES = 20


@page
def cards(request: MemberRequest, bot: Bot) -> HttpResponse:
    words, kind = cleaned(request.GET).get("q", "").strip(), request.GET.get("kind", "")
    found = display.cards_of(bot).filter(display.called(words, bot))
    counts = dict(found.values_list("kind").annotate(Count("id")))
    found = found.filter(Q(kind=kind) if kind in display.KINDS else Q()).order_by("-statements", "-last_said_at", "id")
    listed = page_of(request, found, CARDS_PER_PAGE)
    context: dict[str, Any] = {
        "page": listed,
        "labels": display.labels_of(list(listed)),
        "chats": display.sole_chats_of(list(listed)),
        "kinds": [(name, label, counts[name]) for name, label in display.KINDS.items() if name in counts],
        "run": runs_of(bot).first(),
    }
    return cards_page(request, "cards", bot, "cards", words=words, kind=kind, **context)


@page
def card_page(request: MemberRequest, card: Card) -> HttpResponse:
    listed = page_of(request, statements_on([card]), LINES_PER_PAGE)
    [sheet] = display.sheets_of([card], list(listed))
    rows = [(display.SECTIONS[name], line) for name, lines in sheet.sections.items() for line in lines]
    doubts = display.pairs_in(list((display.suggestions_of(card.bot) & matches_of(card))[:PAIRS_PER_PAGE]))
    mentions = display.mentions_on(card)
    context: dict[str, Any] = {
        "page": listed,
        "rows": rows,
        "form": RenameForm(None, sheet.label),
        "doubts": [(pair, label) for pair in doubts for label in pair.cards if label.card != card],
        "places": display.places_of(mentions[:SHOWN_PLACES]),
        "more_places": max(mentions.count() - SHOWN_PLACES, 0),
    }
    return cards_page(request, "card", card.bot, "cards", card=card, sheet=sheet, **context)


@page
def tasks(request: MemberRequest, bot: Bot) -> HttpResponse:
    done = request.GET.get("show") == "done"
    listed = page_of(request, display.tasks_of(bot, done=done).order_by("-said_at", "id"), TASKS_PER_PAGE)
    return cards_page(
        request, "tasks", bot, "tasks", page=listed, lines=display.whole_statements(list(listed)), done=done
    )


@page
def suggestions(request: MemberRequest, bot: Bot) -> HttpResponse:
    listed = page_of(request, display.suggestions_of(bot), PAIRS_PER_PAGE)
    pairs = display.pairs_in(list(listed))
    paired = {label.card for pair in pairs for label in pair.cards}
    found = display.sheets_of(paired, best_statements_on(paired, None, (), LINES_OF_A_PAIR))
    glimpses = {
        one.label.card.id: [line for some in one.sections.values() for line in some][:LINES_OF_A_PAIR] for one in found
    }
    return cards_page(request, "suggestions", bot, "suggestions", page=listed, pairs=pairs, glimpses=glimpses)


@page
def obsidian(request: MemberRequest, bot: Bot) -> HttpResponse:
    site = public_address("", request.build_absolute_uri("/"))
    return cards_page(request, "obsidian", bot, "cards", command=f"python3 remembot_vault.py {site}")


@page
def vault_command(request: MemberRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="remembot_vault.py"'}
    return HttpResponse(inspect.getsource(vault_client), "text/x-python; charset=utf-8", headers=headers)
