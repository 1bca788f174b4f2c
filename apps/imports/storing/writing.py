"""The shared code for storing a chat's history, from any kind of file or account."""

import itertools
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F

from apps.chats.locking import LockedChat, Outdated, locked
from apps.chats.models import Chat, Message, Person
from apps.chats.origins import Origin
from apps.core.database import copy_in, requires_transaction
from apps.core.jobs.leases import Lease
from apps.imports.models import Import, Part, Span
from apps.imports.readers.records import Said
from apps.privacy.forwards import note_imported
from apps.privacy.removal import drop_chat
from apps.privacy.screening import Arrival, Screen
from apps.search.indexing import index_in_bulk

_COLUMNS = (
    *("id", "seq", "sent_at", "text", "external_id", "person_id", "attachment", "forwarded", "quote_of", "metadata"),
    *("role", "addressed", "answers_seq", "delivery"),
    *("forwarded_from", "forwards_own_words", "written_at"),
)


class Deleted(Exception):
    """The import, or its bot, was deleted while it was being stored."""


@requires_transaction
def lock_import(upload: Import) -> None:
    """Locks the import, so that deleting it waits for this transaction and then finds all that was stored."""
    alive = Import.objects.filter(id=upload.id, deleted=False, bot__deleted=False)
    if not alive.select_for_update(no_key=True, of=["self"]).values_list("id"):
        raise Deleted


class Writer:
    """Stores one part. Raises Outdated once its chat has been erased."""

    def __init__(self, part: Part, find_chat: Callable[[], Chat]) -> None:
        self.part = part
        self._lock: LockedChat | None = None
        with transaction.atomic():
            chat = Chat.objects.filter(id=part.chat_id).first() if part.chat_id else find_chat()
            if chat is None:
                raise Outdated
            with locked(chat):
                lock_import(part.upload)
                if not Part.objects.filter(id=part.id).update(chat=chat):
                    raise Outdated
        self.chat = part.chat = chat

    def add(self, batch: Sequence[Said]) -> bool:
        """Store a batch. Return whether the chat can take more."""
        raise NotImplementedError

    def drop_chat_if_empty(self) -> None:
        """All of the chat may have been left out as erased. Its title and id must not come back either."""
        if not self.chat.last_seq:
            with locked(self.chat) as chat:
                if not chat.last_seq:
                    drop_chat(chat=chat, for_good=False)

    def close(self) -> None:
        pass

    @contextmanager
    def committing(self, lease: Lease) -> Iterator[None]:
        try:
            with locked(self.chat) as self._lock:
                lease.keep()
                lock_import(self.part.upload)
                yield
        finally:
            self._lock = None

    def _screen(self, batch: Sequence[Said]) -> Screen:
        assert self._lock, "Messages are added inside `committing`."
        return Screen(self._lock, [arrival_of(said) for said in batch])

    def _append(self, new: Sequence[Said], people: Mapping[str, UUID], *, to_the_bot: bool) -> range:
        """Insert and index the messages in the current transaction. Return their seqs."""
        assert self._lock, "Messages are added inside `committing`."
        chat, seqs = self._lock, range(self.chat.last_seq + 1, self.chat.last_seq + 1 + len(new))
        if not new:
            return seqs
        rows: list[tuple[Any, ...]] = [
            (
                *(message_id, seq, datetime.fromtimestamp(one.at or 0, UTC), one.text, one.id, people.get(one.sender)),
                *(one.attachment, bool(one.forwarded), one.reply_to, one.metadata),
                *(("assistant", False, seq - 1, "sent") if one.by_the_bot else ("user", to_the_bot, None, "")),
                *(one.origin_name, one.origin_id == one.sender != "", _moment(one.origin_at)),
            )
            for message_id, seq, one in zip(_ids_in_order(), seqs, new, strict=False)
        ]
        copy_in(Message, {"workspace_id": chat.workspace_id, "chat_id": chat.id}, _COLUMNS, rows)
        note_imported(chat, ((row[0], arrival_of(one)) for row, one in zip(rows, new, strict=True) if one.forwarded))
        contents = (f"{one.origin_name} {one.text}".strip() for one in new)
        index_in_bulk(chat, ((row[0], row[1], row[2], content) for row, content in zip(rows, contents, strict=True)))
        latest = datetime.fromtimestamp(max(one.at or 0 for one in new), UTC)
        chat.last_message_at = max(latest, chat.last_message_at) if chat.last_seq else latest
        # Imported messages are old, so they are neither answered nor counted in the bot's activity.
        chat.last_seq = chat.answered_seq = chat.counted_seq = chat.indexed_seq = seqs[-1]
        chat.save(update_fields=["last_seq", "answered_seq", "counted_seq", "indexed_seq", "last_message_at"])
        return seqs

    def _record(self, held: Collection[int], *, passed: int, added: int, erased: int) -> None:
        part = self.part
        runs = ([seq for _, seq in run] for _, run in itertools.groupby(enumerate(sorted(held)), lambda p: p[1] - p[0]))
        Span.objects.bulk_create(Span(workspace_id=part.workspace_id, part=part, first=r[0], last=r[-1]) for r in runs)
        part.position, part.added = part.position + passed, part.added + added
        part.save(update_fields=["position", "added"])
        Import.objects.filter(id=part.upload_id).update(messages=F("messages") + added, erased=F("erased") + erased)

    def _people(self, senders: Mapping[str, Said]) -> dict[str, UUID]:
        """Map senders to Person ids, creating any that are missing. Existing people only get a new username."""
        place = {"workspace_id": self.chat.workspace_id, "bot_id": self.chat.bot_id, "channel": self.chat.channel}
        people = [Person(**place, external_id=key, name=senders[key].name) for key in sorted(senders)]
        Person.objects.bulk_create(people, ignore_conflicts=True)
        stored = list(
            Person.objects.filter(**place, external_id__in=senders).order_by("id").select_for_update(no_key=True)
        )
        for person in stored:
            if senders[person.external_id].username not in ("", person.username):
                Person.objects.filter(id=person.id).update(username=senders[person.external_id].username)
        return {person.external_id: person.id for person in stored}


def arrival_of(said: Said) -> Arrival:
    origin = Origin(said.origin_id, said.origin_name, _moment(said.origin_at))
    return Arrival(said.id, _moment(said.at), said.sender, said.name, origin)


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _ids_in_order() -> Iterator[UUID]:
    """Yield version 7 UUIDs. Random ones would land all over an index, which then has to fit in memory."""
    start = time.time_ns() // 1_000_000 << 80 | 0x7 << 76 | 0x2 << 62
    return (UUID(int=start | (count & 0xFFF) << 64 | secrets.randbits(62)) for count in itertools.count())
