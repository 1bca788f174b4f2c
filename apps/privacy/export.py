"""Everything that is stored about a person or a chat, as a JSON file."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Model
from django.http import StreamingHttpResponse
from django.utils import timezone, translation
from django_scopes import scope

from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.chats.dialog import Questions, chats_of, is_shared
from apps.chats.models import Chat, Message, Person
from apps.chats.private_notes import private_notes_of
from apps.chats.reactions import reactions_by
from apps.core.database import release_connection
from apps.core.paging import each, pages
from apps.privacy.json_stream import json_pieces
from apps.privacy.people import same_account
from apps.privacy.reach import Reach, reach_of
from apps.privacy.registry import holders

CHARACTERS_AT_ONCE = 256_000

_OF_A_CHAT = (
    "id",
    "channel",
    "external_id",
    "topic",
    "title",
    "time_zone",
    "opted_out",
    "came_from",
    "start_parameter",
)
_OF_A_MESSAGE = (
    *("seq", "role", "kind", "text", "attachment", "description", "quote", "metadata", "sent_at", "edited_at"),
    *("expired", "thread", "forwarded", "forwarded_from", "written_at"),
)


def export_person(person: Person) -> StreamingHttpResponse:
    """Export a person's data, imported chats included. From a chat shared with others, only their part is included."""
    accounts = sorted(same_account(person), key=lambda one: one != person)
    chats = (
        _chat(chat, one if is_shared(chat, one) else None)
        for one in accounts
        for chat in chats_of(one).select_related("bot")
    )
    reactions = (
        fields_of(row, "message_id", "liked", "at") for one in accounts for row in each(reactions_by(one), "id")
    )
    user_access = user_access_of(person.bot, person.channel, person.external_id)
    about = fields_of(person, "channel", "external_id", "name", "username")
    about |= {"admin": user_access.is_admin} | fields_of(user_access, "invited", "blocked", "expires_at")
    return _file(f"person-{person.id}", person.bot, {"person": about, "chats": chats, "reactions": reactions})


def export_chat(chat: Chat) -> StreamingHttpResponse:
    """Export a chat with its private notes. A person's export omits those, because it is handed to the person."""
    notes = {"private_notes": list(private_notes_of(chat).values("text", "created_at"))}
    return _file(f"chat-{chat.id}", chat.bot, {"chats": iter([_chat(chat, None) | notes])})


def _chat(chat: Chat, only: Person | None) -> dict[str, Any]:
    reach = reach_of(chat, only)
    content = fields_of(chat, *_OF_A_CHAT) | {"messages": _messages(chat, reach)}
    for holder in holders():
        content |= holder.export(chat, reach)
    return content


def _messages(chat: Chat, reach: Reach) -> Iterator[dict[str, Any]]:
    questions = Questions()

    def is_included(message: Message) -> bool:
        """A reply that also answers other people may quote them."""
        asked = [] if message.kind == Message.Kind.ASIDE else questions.answered_by(message)
        return not message.is_trigger and all(map(reach.covers_message, asked or [message.seq]))

    for page in pages(Message.objects.filter(chat=chat).select_related("person").defer("trace"), "seq"):
        included = list(filter(is_included, page))
        additions = [holder.export_messages(chat, included) for holder in holders()]
        for message in included:
            row = {"id": message.id, "from": message.person and message.person.label}
            for addition in additions:
                row |= addition.get(message.seq, {})
            yield row | fields_of(message, *_OF_A_MESSAGE)


def _file(name: str, bot: Bot, content: dict[str, Any]) -> StreamingHttpResponse:
    pieces = json_pieces({"exported_at": timezone.now(), "bot": bot.name} | content)
    return StreamingHttpResponse(
        _chunks(pieces, bot, translation.get_language()),
        content_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="{name}.json"'},
    )


def _chunks(pieces: Iterator[str], bot: Bot, language: str | None) -> Iterator[str]:
    """The view's scope has ended by now. The connection goes back before each chunk, since a client may be slow."""
    while True:
        chunk, size = [], 0
        with scope(workspace=bot.workspace_id), translation.override(language):
            while size < CHARACTERS_AT_ONCE and (piece := next(pieces, "")):
                chunk.append(piece)
                size += len(piece)
        release_connection()
        if not chunk:
            return
        yield "".join(chunk)


def fields_of(row: Model, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
