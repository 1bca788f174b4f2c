"""The cards that a reply may draw on, and how they are written out for the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils import translation

from apps.assistant.permissions import is_admins_private_chat
from apps.bots.models import Ability
from apps.cards.display import Line, Sheet, named_in, sheets_of, source_of
from apps.cards.loading import best_statements_on
from apps.cards.models import Claim, Voice
from apps.cards.naming.search import Text, names_somebody
from apps.chats.models import Chat
from apps.core.text import one_line
from apps.search.terms import keys_of, terms_of

MOST_CARDS = 4
MOST_LINES = 60  # Across all the cards in one reply.
FEWEST_OTHER_LINES = 5  # Of each card, for what the bot's users said, if the owner's sources take all the room.
SOURCES_A_LINE = 2
LONGEST_TEXT = 4000

_MARKS = {"decision": "Decided: ", "question": "Unsettled: "}
_VOICES = {Voice.HEARSAY: "Unconfirmed, told by a user of the bot: ", Voice.SELF: "In their own words: "}


@dataclass(frozen=True)
class SelectedCards:
    """The cards that one message names."""

    chat: Chat
    sheets: list[Sheet] = field(default_factory=list)
    left_out: int = 0  # How many statements did not fit.
    others: list[str] = field(default_factory=list)  # The titles of the named cards that did not fit.
    for_the_admin: bool = False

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
        about += ["known only from the bot's users"] * (self.for_the_admin and not naming.is_the_owners)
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
        voice = _VOICES.get(statement.voice, "") if self.for_the_admin else ""
        deciding = {claim.message_id: claim for claim in statement.deciding}
        sources = (source_of(claim, zone, with_writer=True) for claim in [*deciding.values()][-SOURCES_A_LINE:])
        return one_line(f"- {voice}{mark}{' '.join(filter(None, words))} [{'; '.join(sources)}]")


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
    cards, asked = cards[: 3 * MOST_CARDS], set(keys_of(terms_of(texts[0]), chat.bot_id))
    chosen = best_statements_on(cards, only, asked, MOST_LINES)
    found = [sheet for sheet in sheets_of(cards, chosen, only) if sheet.lines]
    sheets = found[:MOST_CARDS]
    shown = _most_relevant_lines(sheets, asked)
    left_out = sum(len(sheet.lines) for sheet in sheets) - sum(len(sheet.lines) for sheet in shown)
    for sheet in sheets:
        loaded = [claim for claim in chosen if claim.card_id == sheet.label.card.id]
        left_out += loaded[0].total - len(loaded) if loaded else 0
    others = [sheet.label.title for sheet in found[MOST_CARDS:]]
    return SelectedCards(chat, shown, left_out, others, for_the_admin=only is None)


def _most_relevant_lines(sheets: list[Sheet], asked: set[int]) -> list[Sheet]:
    """The owner's sources share the room as if the others did not exist, and those get what is left."""

    def is_firm(line: Line) -> bool:
        statement = line.statement
        return statement.voice == Voice.OWNER or (statement.latest.weight == Voice.OWNER and not statement.until)

    def worth(line: Line) -> tuple[int, int, bool, bool, float]:
        statement = line.statement
        is_main = statement.is_open or (bool(statement.fullest.aspect) and not (statement.until or line.about))
        shared = len(asked & set(statement.fullest.keys))
        voice = Voice.OWNER if is_firm(line) else statement.voice
        return voice, shared, is_main, not statement.until, statement.latest.said_at.timestamp()

    ranked = [sorted(sheet.lines, key=worth, reverse=True) for sheet in sheets]
    share = MOST_LINES // max(sum(any(map(is_firm, lines)) for lines in ranked), 1)
    firm = [[line for line in lines if is_firm(line)][:share] for lines in ranked]
    spare = max((MOST_LINES - sum(map(len, firm))) // max(len(sheets), 1), FEWEST_OTHER_LINES)
    shown = []
    for sheet, lines, kept in zip(sheets, ranked, firm, strict=True):
        ids = {line.statement.id for line in kept + [line for line in lines if not is_firm(line)][:spare]}
        shown.append(replace(sheet, lines=[line for line in sheet.lines if line.statement.id in ids]))
    return shown
