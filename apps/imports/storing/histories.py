"""Storing a Telegram chat as an imported chat, which never joins a live one."""

import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from apps.cards.naming.identity import EXPORTER
from apps.chats.models import Chat, Message
from apps.core.jobs.leases import Lease
from apps.imports.models import Part
from apps.imports.personal_data import remove_title
from apps.imports.readers.records import UNNUMBERED, Said
from apps.imports.storing.writing import Writer, arrival_of

LISTED_AT_ONCE = 10_000


class History(Writer):
    """Stores a Telegram chat, skipping known messages. Their ids are kept in SQLite, as there may be millions."""

    def __init__(self, part: Part, find_chat: Callable[[], Chat], exporters: Collection[str] = ()) -> None:
        super().__init__(part, find_chat)
        self._exporters, self._listed_seq, self._epoch = exporters, 0, self.chat.epoch
        self._stored = sqlite3.connect("", isolation_level="DEFERRED")
        self._stored.execute("CREATE TABLE stored (id INTEGER PRIMARY KEY, seq)")

    def close(self) -> None:
        self._stored.close()

    @contextmanager
    def committing(self, lease: Lease) -> Iterator[None]:
        self._list_stored()  # List most of the ids before locking the chat.
        with super().committing(lease):
            if self.chat.epoch != self._epoch:  # Messages may have been erased, so list them again.
                self._stored.execute("DELETE FROM stored")
                self._listed_seq, self._epoch = 0, self.chat.epoch
            self._list_stored()
            yield

    def add(self, batch: Sequence[Said]) -> bool:
        ids = ", ".join(str(int(one.id)) for one in batch)
        known = dict(self._stored.execute(f"SELECT id, seq FROM stored WHERE id IN ({ids})"))
        unknown = list({one.id: self._with_its_sender(one) for one in batch if int(one.id) not in known}.values())
        screen = self._screen(unknown)
        new = [one for one in unknown if not screen.is_gone(arrival_of(one))]
        for sender, name in {(one.sender, one.name) for one in unknown} - {(one.sender, one.name) for one in new}:
            if screen.is_erased(sender):
                remove_title(self.chat, sender, name)
        seqs = self._append(new, self._people({one.sender: one for one in new if one.sender}), to_the_bot=False)
        self._note([(one.id, seq) for one, seq in zip(new, seqs, strict=True)])
        self._record({*known.values(), *seqs}, passed=len(batch), added=len(new), erased=len(unknown) - len(new))
        return True

    def _with_its_sender(self, said: Said) -> Said:
        """Give a sender without an id a hashed one. It is unique to this chat, unless the sender is the exporter."""
        if not said.sender.startswith(UNNUMBERED):
            return said
        prefix, within = (EXPORTER, "") if said.sender in self._exporters else ("name-", self.chat.id)
        return said._replace(sender=prefix + hashlib.sha256(f"{within}{said.sender}".encode()).hexdigest()[:10])

    def _list_stored(self) -> None:
        while self._listed_seq < self.chat.last_seq:
            end = min(self._listed_seq + LISTED_AT_ONCE, self.chat.last_seq)
            some = Message.objects.filter(chat=self.chat, seq__range=(self._listed_seq + 1, end))
            self._note(list(some.values_list("external_id", "seq")))
            self._listed_seq = end

    def _note(self, pairs: list[tuple[str, int]]) -> None:
        self._stored.executemany("INSERT OR IGNORE INTO stored VALUES (?, ?)", pairs)
        self._listed_seq = max([self._listed_seq, *(seq for _, seq in pairs)])
