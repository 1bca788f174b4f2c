"""Everything that is stored about a person or a chat, as a JSON file."""

from typing import Any

from django.db.models import F
from django.http import JsonResponse
from django.utils import timezone

from apps.assistant.models import ToolCall
from apps.bots.access import user_access_of
from apps.cards.display import has_expired, lines_of
from apps.cards.models import Claim
from apps.chats.dialog import chats_of, in_order, is_shared, questions_by_answer
from apps.chats.models import Chat, Message, Person
from apps.chats.private_notes import private_notes_of
from apps.chats.reactions import reactions_by
from apps.knowledge.documents import passages_of
from apps.knowledge.erasure import chat_rules
from apps.knowledge.models import Document
from apps.memory.erasure import Reach
from apps.memory.history import steps_of, versions_of
from apps.memory.inspection import inspect_memory
from apps.memory.models import Correction, Summary, Trait
from apps.notebook.models import FailureLogEntry, NoteVersion
from apps.schedules.models import Schedule
from apps.schedules.validation import PARTS
from apps.search.models import IndexedMessage

_OF_A_MESSAGE = (
    "seq",
    "role",
    "kind",
    "text",
    "attachment",
    "description",
    "quote",
    "metadata",
    "sent_at",
    "edited_at",
    "expired",
)


def export_person(person: Person) -> JsonResponse:
    """Export a person's data. From a chat shared with others, only this person's part is included."""
    chats = [
        _chat(chat, person if is_shared(chat, person) else None) for chat in chats_of(person).select_related("bot")
    ]
    reactions = reactions_by(person)
    about = {name: getattr(person, name) for name in ("channel", "external_id", "name", "username")}
    user_access = user_access_of(person.bot, person.channel, person.external_id)
    about |= {"admin": user_access.is_admin, "invited": user_access.invited, "blocked": user_access.blocked}
    content = {"person": about, "chats": chats, "reactions": list(reactions.values("message_id", "liked", "at"))}
    return _file(f"person-{person.id}", {"bot": person.bot.name} | content)


def export_chat(chat: Chat) -> JsonResponse:
    """Export a chat with its private notes. A person's export omits those, because it is handed to the person."""
    notes = {"private_notes": list(private_notes_of(chat).values("text", "created_at"))}
    return _file(f"chat-{chat.id}", {"bot": chat.bot.name, "chats": [_chat(chat, None) | notes]})


def _chat(chat: Chat, only: Person | None) -> dict[str, Any]:
    messages = list(Message.objects.filter(chat=chat).select_related("person").order_by("seq"))
    reach = Reach(only, frozenset(message.seq for message in messages if message.person == only)) if only else Reach()
    asked = questions_by_answer(in_order(m for m in messages if m.kind != Message.Kind.ASIDE))
    earlier_texts = dict(Correction.objects.filter(chat=chat).values_list("message_id", "old_text"))
    tagged = IndexedMessage.objects.filter(chat=chat).exclude(sentiment="").values_list("seq", "topic", "sentiment")
    tags = {seq: {"topic": topic, "sentiment": sentiment} for seq, topic, sentiment in tagged}
    rows = inspect_memory(chat).filled
    steps = steps_of(chat, list(versions_of(chat).reverse()))
    summaries = Summary.objects.none() if only else Summary.objects.filter(chat=chat).order_by("through_seq")
    about = ("id", "channel", "external_id", "topic", "title", "time_zone", "opted_out")
    return (
        {name: getattr(chat, name) for name in about}
        | _stored_by_tools(chat, only)
        | {
            "messages": [
                {"id": m.id, "from": m.person and m.person.label, "earlier_text": earlier_texts.get(m.id)}
                | tags.get(m.seq, {})
                | {name: getattr(m, name) for name in _OF_A_MESSAGE}
                for m in messages
                if not m.is_trigger
                if all(
                    map(reach.covers_message, asked.get(m.seq) or [m.seq])
                )  # A reply that also answers other people may quote them.
            ],
            "memory": [
                {"label": row.label, "value": row.value, "about": row.about, "day": row.day, "sources": seqs}
                | {"expired_sources": [message.seq for message in row.sources if message.expired]}
                for row in rows
                if reach.covers(row.slot, seqs := [message.seq for message in row.sources])
            ],
            "memory_history": [
                {
                    "version": step.version.number,
                    "at": step.version.created_at,
                    "label": c.label,
                    "day": c.day,
                    "value": c.new,
                }
                for step in steps
                for c in step.changes
                if reach.covers(c.slot, c.source_seqs if not c.old else ())
            ],
            "profile": list(
                Trait.objects.filter(chat=chat, **({"person": only} if only else {})).values(
                    "label", "value", "said_at", "replaced"
                )
            ),
            "rules": list(chat_rules(chat, only).values("title", "text", "always", "created_at", "replaced_at")),
            "documents": [
                {"id": one.id, "name": one.name, "passages": list(passages_of(one).values("heading", "page", "text"))}
                for one in Document.objects.filter(chat=chat, **({"source__person": only} if only else {}))
            ],
            "cards": _cards(chat, only),
            "summaries": list(summaries.values("through_seq", "known", "discussing", "created_at")),
        }
    )


def _cards(chat: Chat, only: Person | None) -> list[dict[str, Any]]:
    """The card statements from this chat. With `only`, just those from that person's messages."""
    claims = Claim.objects.filter(chat=chat, **({"message__person": only} if only else {}))
    return [
        {"about": line.about and line.about.title, "kind": line.statement.kind, "text": line.statement.text}
        | {"sources": [claim.seq for claim in line.statement.sources]}
        | {"expired_sources": [claim.seq for claim in line.statement.sources if has_expired(claim)]}
        for line in lines_of(claims, chat)
    ]


def _stored_by_tools(chat: Chat, only: Person | None) -> dict[str, Any]:
    """What tools stored in the chat. A person's export omits tool calls, whose results may quote anyone."""
    theirs = {"source__person": only} if only else {}
    schedules = Schedule.objects.filter(chat=chat, **theirs).order_by("created_at")
    failures = FailureLogEntry.objects.filter(chat=chat, **theirs).order_by("created_at")
    versions = NoteVersion.objects.filter(note__chat=chat, **theirs).order_by("note__created_at", "number")
    calls = ToolCall.objects.none() if only else ToolCall.objects.filter(round__question__chat=chat).order_by("id")
    return {
        "reminders": [
            {"text": one.text if one.source_id else one.shown_to_users}
            | {name: getattr(one, name) for name in ("is_prompt", "repeat", *PARTS, "created_at")}
            for one in schedules
        ],
        "notes": list(versions.values("note_id", "number", "title", "text", "created_at")),
        "failure_log": list(failures.values("what", "day", "reason", "why")),
        "tool_calls": list(calls.values("name", "arguments", "result", seq=F("round__question__seq"))),
    }


def _file(name: str, content: dict[str, Any]) -> JsonResponse:
    return JsonResponse(
        {"exported_at": timezone.now()} | content,
        json_dumps_params={"ensure_ascii": False, "indent": 2},
        headers={"Content-Disposition": f'attachment; filename="{name}.json"'},
    )
