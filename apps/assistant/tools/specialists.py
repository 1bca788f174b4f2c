from collections.abc import Iterable
from dataclasses import replace

from pydantic import Field

from apps.assistant.context import Consultation
from apps.assistant.tables import list_tables
from apps.assistant.tools.base import Result, Tool, Turn
from apps.billing.models import Purpose
from apps.bots.models import Bot, Problem, Specialist, UserAccess
from apps.bots.pausing import paused_bots
from apps.bots.specialists import specialists_of
from apps.chats.audience import admits
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.knowledge.documents import fetch_passages
from apps.knowledge.rules import fetch_rules, note_use
from apps.llm.answers import choice_schema
from apps.llm.calls import Json
from apps.llm.client import Request, complete
from apps.llm.errors import ModelError
from apps.search.question import Question

HISTORY_TOKENS = 3000
LONGEST_ANSWER = 6000


class AskSpecialist(Tool):
    """Hand a question to a specialist, then give the user the answer in your own reply. Ask several at once if the
    question spans their fields. Each sees this chat's memory and latest messages. The specialists:"""

    name, seconds, most_in_a_turn = "ask_specialist", 90, 20

    specialist: str
    question: str = Field(max_length=4000, description="Complete in itself, in the user's language.")

    @classmethod
    def definition(cls, turn: Turn) -> Json | None:
        if not ((roster := _roster(turn)) and (definition := super().definition(turn))):
            return None
        definition["description"] += "".join(f"\n- {name}: {one.description}" for name, one in roster.items())
        definition["parameters"]["properties"]["specialist"] |= choice_schema(roster)
        return definition

    def run(self, turn: Turn) -> Result:
        """The specialist gets no tools, and nothing from the chats that it has of its own."""
        roster, step = _roster(turn), turn.step
        named = [one.expert for name, one in roster.items() if name.casefold() == self.specialist.casefold()]
        if not named:
            raise Refusal(f"There is no such specialist. They are: {', '.join(roster)}.")
        [expert], ours = named, turn.context.retrieved
        question = Question(self.question, expert, turn.chat, step.allowed)
        rules, passages = fetch_rules(question), fetch_passages(question)
        retrieved = replace(
            ours,
            rules=[*rules, *(rule for rule in ours.rules if rule.chat_id)],
            passages=[*passages, *(passage for passage in ours.passages if passage.chat_id)],
        )
        if passages:
            retrieved = replace(retrieved, tables=list_tables(expert.id, turn.chat.id, passages) or ours.tables)
        context = turn.context.for_a_specialist(Consultation(expert, self.question), retrieved)
        prompt = context.prompt(context.latest_turns(HISTORY_TOKENS))
        trace: Json = {"specialist": str(expert.id), "prompt_version": expert.prompt_version}
        try:
            request = Request(prompt, expert.model, expert.temperature, seconds=self.seconds)
            answer = complete(step.caller(Purpose.TOOLS), request)
        except ModelError as error:
            step.report(Problem.Area.SPECIALISTS, error.cause, error.detail, about=expert.id)
            return Result("Error: The specialist could not answer.", trace, failed=True)
        step.succeeded(Problem.Area.SPECIALISTS, expert.id)
        note_use(rules)
        trace |= {"rules": [str(rule.id) for rule in rules], "passages": [str(passage.id) for passage in passages]}
        return Result(shorten(answer.text, LONGEST_ANSWER), trace | {"usage": answer.usage_id})


def _roster(turn: Turn) -> dict[str, Specialist]:
    """The available specialists by name. Bots that share a name get a number after it."""
    paused, roster = paused_bots(turn.chat.workspace_id, turn.step.allowed), dict[str, Specialist]()
    for specialist in _open_to_the_senders(turn, specialists_of(turn.chat.bot).exclude(expert__in=paused)):
        name, number = one_line(specialist.expert.name), 1
        while name.casefold() in map(str.casefold, roster):
            number += 1
            name = f"{one_line(specialist.expert.name)} {number}"
        roster[name] = specialist
    return roster


def _open_to_the_senders(turn: Turn, specialists: Iterable[Specialist]) -> list[Specialist]:
    """Those that would answer every sender of this turn directly. The calling bot's admins can read them all anyway."""
    chat, listed = turn.chat, list(specialists)
    if chat.has_its_users_id:
        senders = {chat.external_id}
    else:
        senders = {message.person.external_id if message.person else "" for message in turn.step.new}
    bots = [chat.bot, *(one.expert for one in listed)]
    rows = UserAccess.objects.filter(bot__in=bots, channel=chat.channel, external_id__in=senders)
    stored = {(row.bot_id, row.external_id): row for row in rows.select_related("member")}

    def access(bot: Bot, sender: str) -> UserAccess:
        return stored.get((bot.id, sender)) or UserAccess(channel=chat.channel, external_id=sender)

    others = [sender for sender in senders if not access(chat.bot, sender).is_admin]
    return [one for one in listed if all(admits(one.expert, access(one.expert, sender)) for sender in others)]


TOOLS = [AskSpecialist]
