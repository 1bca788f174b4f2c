"""Offering a bot's actions and MCP tools to the model, and calling them for a chat."""

import json
from dataclasses import replace

from apps.assistant.outside_tools import PERSONAL, UNCERTAIN, WROTE, Result
from apps.assistant.permissions import admin_behind
from apps.bots.access import user_access_of
from apps.bots.causes import explain
from apps.bots.problems import report, succeeded
from apps.chats.identities import site_id_of, telegram_id_of
from apps.chats.models import Chat, Message, Person
from apps.core.errors import Refusal
from apps.core.text import one_line, shorten
from apps.integrations.models.tools import CallFailed, OutsideTool, UserDetail
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.tools import schemas
from apps.integrations.tools.names import tool_models
from apps.llm.calls import Json

LONGEST_RESULT = 12_000
LONGEST_QUESTION = 3000

_LACKING = {
    UserDetail.TELEGRAM_ID: "This works only for a user who writes from Telegram.",
    UserDetail.SITE_ID: "This works only for a user who has signed in on the owner's site.",
}


def tools_for(chat: Chat) -> list["Offered"]:
    """In a fixed order, since the tools are a part of the prompt that providers cache."""
    rows = [row for model in tool_models() for row in model.objects.filter(bot=chat.bot, enabled=True)]
    senders: dict[object, Sender] = {}
    return [Offered(row, chat, senders) for row in sorted(rows, key=lambda row: row.name)]


class Sender:
    """Whoever causes a call. In a scheduled turn of a private chat, that is the chat's user."""

    def __init__(self, chat: Chat, source: Message) -> None:
        person = source.person
        if person is None and chat.has_its_users_id:
            person = Person.objects.filter(bot=chat.bot, channel=chat.channel, external_id=chat.external_id).first()
        access = person and user_access_of(chat.bot, person.channel, person.external_id)
        self.is_admin = admin_behind(chat, person) is not None
        self.is_listed = bool(access and not access.has_ended and (access.invited or access.is_listed_by(chat.bot)))
        self.details = {UserDetail.CHAT_ID.value: str(chat.id)}
        if person:
            self.details |= {
                UserDetail.ID: str(person.id),
                UserDetail.NAME: person.name,
                UserDetail.TELEGRAM_ID: telegram_id_of(person),
                UserDetail.SITE_ID: site_id_of(person),
            }
        self.details.setdefault(UserDetail.NAME, "")


class Offered:
    def __init__(self, row: OutsideTool, chat: Chat, senders: dict[object, Sender]) -> None:
        row.bot = chat.bot
        self._row, self._chat, self._senders = row, chat, senders
        self._schema = schemas.for_the_model(row.parameters, row.filled)
        self.name, self.writes, self.confirm = row.name, row.writes, row.confirm

    def definition(self, source: Message) -> Json | None:
        if source.is_trigger and (self.writes or self.confirm):  # Nobody has asked for it, or could confirm it.
            return None
        if self.confirm and self._chat.channel_type.is_temporary:  # The answer would come in another chat.
            return None
        if self._row.callers != OutsideTool.Callers.EVERYONE:
            sender = self._sender(source)
            if not (sender.is_admin or (self._row.callers == OutsideTool.Callers.LISTED and sender.is_listed)):
                return None
        asks = " Calling it shows the user a button to confirm, so do not ask them first." * self.confirm
        return {"name": self.name, "description": self._row.description + asks, "parameters": self._schema}

    def checked(self, given: Json, source: Message) -> Json:
        for detail in self._row.details_needed - {UserDetail.NAME}:
            if not self._sender(source).details.get(detail):
                raise Refusal(_LACKING.get(UserDetail(detail), "This works only for a known user."))
        arguments = schemas.checked(self._schema, given)
        if self.confirm and len(self.in_words(arguments)) > LONGEST_QUESTION:
            raise Refusal("The arguments are too long to be shown to the user. Shorten them.")
        return arguments

    def in_words(self, arguments: Json) -> str:
        lines = [self._row.label]
        for name, value in arguments.items():
            about = self._schema["properties"].get(name)
            label = (about.get("title") if isinstance(about, dict) else "") or name.replace("_", " ")
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            shown = "✓" if value is True else "✗" if value is False else shown
            lines.append(one_line(f"• {label}: {shown}"))  # On a line of its own, a value could pass for another.
        return "\n".join(lines)

    def call(self, arguments: Json, source: Message, key: str) -> Result:
        result = self._call(arguments, source, key)
        is_personal = self._row.details_needed or self._row.callers != OutsideTool.Callers.EVERYONE
        return replace(result, trace=result.trace | {PERSONAL: True}) if is_personal else result

    def _call(self, arguments: Json, source: Message, key: str) -> Result:
        row = self._row
        user = self._sender(source).details if row.details_needed else {}
        try:
            text = row.send(schemas.with_filled(row.parameters, arguments, row.filled, user), user, key)
        except OutboundError as error:
            return self._failure(CallFailed(error.cause, may_be_done=error.sent))
        except CallFailed as failure:
            return self._failure(failure)
        succeeded(self._chat.bot, row.area, about=[row.name])
        return Result(_within_bounds(text), {WROTE: True} if self.writes else {})

    def _failure(self, failure: CallFailed) -> Result:
        if failure.cause:
            detail = shorten(f"{self.name}: {failure.detail}", 300) if failure.detail else self.name
            report(self._chat.bot, self._row.area, failure.cause, detail, chat_id=self._chat.id, about=self._row.name)
        uncertain = self.writes and failure.may_be_done
        outcome = "It may have been carried out all the same. Do not repeat it." if uncertain else "The call failed."
        # The sentences after the first are advice to the owner.
        why = failure.said or explain(failure.cause).partition(". ")[0].removesuffix(".") + "."
        text = f"Error: {outcome} Tell the user, and make nothing up.\n{_within_bounds(why)}"
        return Result(text, {UNCERTAIN: True} if uncertain else {}, failed=True)

    def _sender(self, source: Message) -> Sender:
        if source.id not in self._senders:
            self._senders[source.id] = Sender(self._chat, source)
        return self._senders[source.id]


def clear_problems(tool: OutsideTool) -> None:
    if tool.name:  # An MCP tool has none until it is approved.
        succeeded(tool.bot, tool.area, about=[tool.name])


def _within_bounds(text: str) -> str:
    if len(text) <= LONGEST_RESULT:
        return text
    return f"{text[:LONGEST_RESULT]}\n[Cut off: this is only the first {LONGEST_RESULT} of {len(text)} characters.]"
