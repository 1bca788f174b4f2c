import itertools

from pydantic import Field

from apps.assistant.cards import SelectedCards, select_cards
from apps.assistant.models import COPIED_FROM
from apps.assistant.tools.base import Result, Tool, Turn
from apps.assistant.tools.history import earlier_messages, people_named
from apps.chats.dialog import in_order
from apps.core.errors import Refusal
from apps.core.text import one_line
from apps.memory.inspection import every_value_in
from apps.memory.models import Trait
from apps.memory.profile import latest
from apps.notebook.notes import find_notes
from apps.search.excerpts import excerpt
from apps.search.lines import recalled_line
from apps.search.messages import Filters
from apps.search.question import Question
from apps.search.terms import terms_of

MENTIONS = 12
NOTES = 3
MOST_FACTS = 30
LONGEST_EXCERPT = 400


class LookUpCard(Tool):
    """Get the card of a person, project or topic by its name: what is on record, and what this chat's memory,
    notes and messages hold on it, with dates. If there is none, say so rather than guess."""

    name, seconds = "look_up_card", 20

    subject: str = Field(max_length=200, description="Only the name.")

    def run(self, turn: Turn) -> Result:
        chat, terms = turn.chat, terms_of(self.subject)
        if not terms:
            raise Refusal("Give a name.")

        def names_it(text: str) -> bool:
            return {*terms} <= {*terms_of(text)}

        # Only this chat's traits, because erasing another chat would not reach the copy in this call's result.
        traits = latest(Trait.objects.filter(chat=chat, person__in=people_named(chat, self.subject)))
        question = Question(self.subject, chat.bot, chat, turn.step.allowed, by_meaning=False)
        mentions = [one for one in earlier_messages(turn, question, Filters(), 4 * MENTIONS) if names_it(one.content)]
        mentions = in_order(mentions[:MENTIONS])
        selected = select_cards(chat, [self.subject]) or SelectedCards(chat)
        remembered = (
            " ".join(map(str, filter(None, (value.line.slot.day or value.said, value.about, value.line))))
            for value in every_value_in(chat)
            if names_it(f"{value.about} {value.line}")
        )
        parts = {
            "Cards": selected.texts,
            "Memory": list(itertools.islice(remembered, MOST_FACTS)),
            "Their own words": [f"{trait.said_at.astimezone(chat.zone):%Y-%m-%d} {trait.line}" for trait in traits],
            "Notes": [
                f"id {note.code}, “{note.title}”: {excerpt(one_line(note.text), terms, LONGEST_EXCERPT)}"
                for note in find_notes(chat, self.subject, NOTES)
                if names_it(f"{note.title} {note.text}")
            ],
            "Messages": [recalled_line(chat, message, terms) for message in mentions],
        }
        card = "\n\n".join("\n".join([f"{heading}:", *lines]) for heading, lines in parts.items() if lines)
        trace = selected.trace | {"recalled": [one.seq for one in mentions]}
        if others := {str(claim.chat_id) for claim in selected.claims} - {str(chat.id)}:
            trace[COPIED_FROM] = sorted(others)
        return Result(card or "Nothing is known under that name.", trace)


TOOLS = [LookUpCard]
