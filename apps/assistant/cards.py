"""The cards that a reply may draw on, and how they are written out for the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils import translation

from apps.assistant.permissions import is_admins_private_chat
from apps.bots.models import Ability
from apps.cards.display import Line, Sheet, named_in, sheets_of, source_of
from apps.cards.models import Claim
from apps.cards.naming.search import Text, names_somebody
from apps.chats.models import Chat
from apps.core.text import one_line
from apps.search.terms import keys_of, terms_of

MOST_CARDS = 4
MOST_LINES = 60  # Across all the cards in one reply.
MOST_CLAIMS = 1500
SOURCES_A_LINE = 2
LONGEST_TEXT = 4000

_MARKS = {"decision": "Decided: ", "question": "Unsettled: "}


@dataclass(frozen=True)
class SelectedCards:
    """The cards that one message names."""

    chat: Chat
    sheets: list[Sheet] = field(default_factory=list)
    left_out: int = 0  # How many statements did not fit.
    others: list[str] = field(default_factory=list)  # The titles of the named cards that did not fit.

    @property
    def texts(self) -> list[str]:
        with translation.override("en"):
            return [self._text(sheet) for sheet in self.sheets]

    @property
    def claims(self) -> list[Claim]:
        return [claim for sheet in self.sheets for line in sheet.lines for claim in line.statement.claims]

    @property
    def trace(self) -> dict[str, Any]:
        shown = [line.statement.latest for sheet in self.sheets for line in sheet.lines]
        return {"cards": list(dict.fromkeys(str(claim.id) for claim in shown))} if shown else {}

    def _text(self, sheet: Sheet) -> str:
        naming = sheet.label.naming
        about = [sheet.label.card.kind, naming.hint, f"also {', '.join(naming.aliases[:6])}" if naming.aliases else ""]
        involved = ", ".join(label.title for label in sheet.involved)
        heading = [
            f"{naming.title} ({'; '.join(filter(None, about))})",
            *filter(None, [involved and f"Involved: {involved}"]),
        ]
        return "\n".join([*heading, *(self._line(line) for lines in sheet.sections.values() for line in lines)])

    def _line(self, line: Line) -> str:
        statement, zone = line.statement, self.chat.zone
        mark = _MARKS.get(statement.kind, "")
        if statement.until:
            mark = f"No longer so since {statement.until.astimezone(zone):%Y-%m-%d}: "
        elif statement.kind == Claim.Kind.TASK:
            mark = "Done: " if statement.done else "To do: "
        words = [
            f"{line.about.title}:" if line.about else "",
            statement.text,
            f"({line.link.title})" if line.link else "",
        ]
        sources = (source_of(claim, zone) for claim in statement.sources[-SOURCES_A_LINE:])
        return one_line(f"- {mark}{' '.join(filter(None, words))} [{'; '.join(sources)}]")


def select_cards(chat: Chat, texts: Sequence[str], *, has_cards: bool = True) -> SelectedCards | None:
    """Select the cards named by the first text that names any. Return None if the chat does not use cards."""
    is_on = Ability.CARDS in chat.bot.tools
    if not has_cards:
        return SelectedCards(chat) if is_on else None
    only = None if is_admins_private_chat(chat) else chat
    if only and not is_on:
        return None
    searched = texts[:1] if names_somebody(texts[0][:LONGEST_TEXT]) else texts
    cards = next(filter(None, (named_in(Text(text[:LONGEST_TEXT]), chat.bot, only) for text in searched)), [])
    found = [sheet for sheet in sheets_of(cards[: 3 * MOST_CARDS], only, most=MOST_CLAIMS) if sheet.lines]
    sheets, asked = found[:MOST_CARDS], set(keys_of(terms_of(texts[0]), chat.bot_id))
    shown = [replace(sheet, lines=_most_relevant_lines(sheet, asked, MOST_LINES // len(sheets))) for sheet in sheets]
    left_out = sum(len(sheet.lines) for sheet in sheets) - sum(len(sheet.lines) for sheet in shown)
    return SelectedCards(chat, shown, left_out, [sheet.label.title for sheet in found[MOST_CARDS:]])


def _most_relevant_lines(sheet: Sheet, asked: set[int], most: int) -> list[Line]:
    """Pick up to `most` lines, preferring words shared with the message, then main or open items, then the latest."""

    def worth(line: Line) -> tuple[int, bool, bool, float]:
        statement = line.statement
        is_main = statement.is_open or (bool(statement.fullest.aspect) and not (statement.until or line.about))
        shared = len(asked & set(statement.fullest.keys))
        return shared, is_main, not statement.until, statement.latest.said_at.timestamp()

    kept = {line.statement.id for line in sorted(sheet.lines, key=worth, reverse=True)[:most]}
    return [line for line in sheet.lines if line.statement.id in kept]
