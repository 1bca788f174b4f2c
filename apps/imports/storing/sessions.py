"""Storing a session of a table as the beginning of a live chat."""

import re
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Max

from apps.chats.models import Chat, Message
from apps.imports.models import Import, Part, Span
from apps.imports.readers.left_out import Cause
from apps.imports.readers.records import Said
from apps.imports.report import note_left_out
from apps.imports.storing.writing import Writer, arrival_of

UNDATED_AGE = timedelta(days=1)  # Otherwise the rows of a table without times would all count as said today.


class Session(Writer):
    """Stores a session in a chat that is empty, or that holds only the start of the same history."""

    def __init__(self, part: Part) -> None:
        super().__init__(part, lambda: _chat_for(part))
        self._last_at = (part.first_at or part.upload.created_at - UNDATED_AGE).timestamp()

    def add(self, batch: Sequence[Said]) -> bool:
        chat, spans = self.chat, Span.objects.filter(part__chat=self.chat)
        imported, ours = (
            some.aggregate(end=Max("last", default=0))["end"] for some in (spans, spans.filter(part=self.part))
        )
        later = Message.objects.filter(chat=chat, seq__gt=ours).order_by("seq")
        stored = list(later.only("seq", "text", "role", "expired")[: len(batch)])
        batch = [self._with_its_sender(said) for said in batch]
        screen, same, new, erased = self._screen(batch), list[int](), list[Said](), 0
        left_out: list[tuple[Cause, int]] = []
        for said in batch:
            next_stored = stored[len(same)] if len(same) < len(stored) else None
            if next_stored and next_stored.seq <= imported and _is_same(next_stored, said):
                same.append(next_stored.seq)
                left_out.append((Cause.STORED_BEFORE, said.row))
            elif screen.is_gone(arrival_of(said)):
                erased += 1
                left_out.append((Cause.ERASED, said.row))
            elif next_stored:
                break
            else:
                new.append(self._with_a_time(said))
        people = self._people({said.sender: said for said in new if said.sender})
        seqs = self._append(new, people, to_the_bot=True)
        if new:  # Mark them as written on Free, so that memory reads only the last of them, as after an upgrade.
            undated = {} if self.part.first_at else {"undated_seq": chat.last_seq}
            Chat.objects.filter(id=chat.id).update(free_from=1, free_to=chat.last_seq, **undated)
        passed = len(same) + len(new) + erased
        self._record([*same, *seqs], passed=passed, added=len(new), erased=erased)
        note_left_out(self.part.upload, left_out)
        return passed == len(batch)

    def _with_its_sender(self, said: Said) -> Said:
        is_the_users = self.chat.has_its_users_id and not said.by_the_bot
        return said._replace(sender=self.chat.external_id if is_the_users else "")

    def _with_a_time(self, said: Said) -> Said:
        self._last_at = said.at or self._last_at
        return said._replace(at=self._last_at)


def _is_same(message: Message, said: Said) -> bool:
    """Compare texts, or only the roles if the stored message has expired."""
    return (message.role == Message.Role.ASSISTANT) == said.by_the_bot if message.expired else message.text == said.text


def _chat_for(part: Part) -> Chat:
    """Find or create the session's chat. It is an HTTP session if its id cannot be a Telegram chat's."""
    upload, session = part.upload, part.external_id
    in_telegram = upload.sessions_as == Import.SessionsAs.TELEGRAM and bool(
        re.fullmatch(r"-?[1-9][0-9]{0,15}", session)
    )
    channel = Import.SessionsAs.TELEGRAM if in_telegram else Import.SessionsAs.HTTP  # Their values are channel names.
    key = {"bot": upload.bot, "channel": channel.value, "topic": ""}
    values = {"workspace_id": upload.workspace_id, "is_group": in_telegram and session.startswith("-"), "dormant": True}
    return Chat.objects.get_or_create(**key, external_id=session, account="", defaults=values | {"title": part.title})[
        0
    ]
