import itertools

from pydantic import Field

from apps.assistant.tools.base import Day, Result, Tool, Turn
from apps.chats.dialog import in_order, people_in
from apps.chats.models import Chat, Message, Person
from apps.core.errors import Refusal
from apps.core.paging import pages
from apps.search.lines import recalled_line
from apps.search.messages import Filters, is_still_indexing, search_messages
from apps.search.question import Question
from apps.search.terms import terms_of

FOUND = 20
MOST_NAMESAKES = 3
MOST_NAMED = 100
PEOPLE_AT_ONCE = 2000
STILL_INDEXING = "Part of the history is still being indexed and was not searched. Say so, if it matters."
THERE_ARE_MORE = "More messages may match than are shown. To see them, search by speaker or by fewer days at a time."


class SearchHistory(Tool):
    """Search everything that was said in this chat, by words, dates or speaker, when what you were given is not
    enough. With dates and no words, it gives the last messages of those days."""

    name, seconds = "search_history", 20

    words: str = Field("", max_length=500)
    since: Day | None = None
    until: Day | None = None
    speaker: str = Field("", max_length=100, description="A name or @username, or 'user', or 'bot'.")

    def run(self, turn: Turn) -> Result:
        if self.since and self.until and self.since > self.until:
            raise Refusal("`since` is later than `until`.")
        chat, whose = turn.chat, [{"role": role} for role in _ROLES.get(self.speaker.casefold(), ())]
        whose = whose or [{"user_id": one.external_id} for one in people_named(chat, self.speaker)[:MOST_NAMESAKES]]
        if not whose:
            raise Refusal("Nobody of that name has written here. To find where they are mentioned, use `words`.")
        question, found = Question(self.words, chat.bot, chat, turn.step.allowed), list[Message]()
        each, has_more = FOUND // len(whose), False
        for one in whose:
            filters = Filters(self.since, self.until, one.get("role", ""), one.get("user_id", ""))
            some = earlier_messages(turn, question, filters, each + 1)
            found += some[:each]
            has_more |= len(some) > each
        lines = [recalled_line(chat, message, question.terms) for message in in_order(found)]
        lines += [THERE_ARE_MORE] * has_more + [STILL_INDEXING] * is_still_indexing(chat, turn.step.new[0].seq)
        return Result("\n".join(lines) or "Nothing was found.", {"recalled": sorted(one.seq for one in found)})


_ROLES = {"": [""], "user": [Message.Role.USER.value], "bot": [Message.Role.ASSISTANT.value]}


def earlier_messages(turn: Turn, question: Question, filters: Filters, count: int) -> list[Message]:
    """Search the history before this turn. The messages being answered would be their own best match."""
    first = turn.step.new[0].seq
    found = search_messages(turn.chat, question, filters, count + len(turn.step.new), before=first)
    return [message for message in found if message.seq < first][:count]


def people_named(chat: Chat, name: str) -> list[Person]:
    if not (wanted := {*terms_of(name)}):
        return []
    people = itertools.chain.from_iterable(pages(people_in(chat), "name", "id", size=PEOPLE_AT_ONCE))
    named = (one for one in people if wanted <= {*terms_of(f"{one.name} {one.username}")})
    return list(itertools.islice(named, MOST_NAMED))


TOOLS = [SearchHistory]
