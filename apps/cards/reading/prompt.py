"""The prompt for a batch. All of it comes from the batch's own chat, so no answer can leak another chat's data."""

import itertools
from dataclasses import dataclass, field
from typing import NewType
from uuid import UUID

from django.db.models import Q
from django.utils import translation

from apps.cards.models import Claim, Mention
from apps.cards.names import Naming, mentions_holding, names_of_mentions
from apps.cards.naming.search import Text
from apps.cards.reading.batches import MOST_TOKENS, Batch
from apps.cards.statements import Statement, fold
from apps.chats.dialog import words_of
from apps.chats.models import Message, Person
from apps.core.prompts import render_prompt
from apps.core.text import one_line, shorten
from apps.search.terms import keys_of, terms_of

MOST_SUBJECTS = 30
MOST_STATEMENTS = 40
CONSIDERED = 300  # Claims.
LONGEST_CONTEXT = 150
CHARACTERS_A_TOKEN = 2


@dataclass(frozen=True)
class Speaker:
    """A message's sender. `person` is None for the single user of a session without user ids."""

    person: Person | None

    @property
    def label(self) -> str:
        person = self.person
        names = [person.name, person.username and f"@{person.username}"] if person else []
        return one_line(" ".join(filter(None, names))) or "User"


@dataclass
class Briefing:
    """What the model is shown with a batch. Subjects and statements have short ids, such as "s1" and "k1"."""

    batch: Batch
    subjects: dict[str, Speaker | Mention] = field(default_factory=dict)
    names: dict[str, Naming] = field(default_factory=dict)  # Only for subjects that have a mention.
    known: dict[str, Statement] = field(default_factory=dict)
    ids: dict[UUID, str] = field(default_factory=dict)  # Mention id -> short id.

    def material(self) -> str:
        chat = self.batch.chat
        with translation.override("en"):
            known = [self._known_line(key, statement) for key, statement in self.known.items()]
        return render_prompt(
            "cards_material",
            title=one_line(chat.title) if chat.is_group else "",
            subjects=[self._subject_line(key, subject) for key, subject in self.subjects.items()],
            known=known,
            lines=self._message_lines(),
        )

    def _subject_line(self, key: str, subject: Speaker | Mention) -> str:
        naming = self.names.get(key) or Naming("")
        if isinstance(subject, Speaker):
            kind, names = (
                "person, writes here",
                [subject.label, *([naming.title] if naming.names else []), *naming.aliases],
            )
        else:
            kind, names = subject.card.kind, [naming.title, *naming.aliases]
        others = (name for name in names[1:6] if name not in names[0])
        return f"{key} ({kind}): {'; '.join([names[0], *others])}" + (f" — {naming.hint}" if naming.hint else "")

    def _known_line(self, key: str, statement: Statement) -> str:
        kind = "done" if statement.done else statement.kind
        return f"{key} ({kind}, about {self.ids[statement.latest.mention_id]}): {statement.text}"

    def _message_lines(self) -> list[str]:
        batch, lines = self.batch, []
        numbers = {message.id: number for number, message in enumerate(batch.messages, 1)}
        quoted = {message.external_id: numbers[message.id] for message in batch.messages if message.external_id}
        speakers = {subject: key for key, subject in self.subjects.items() if isinstance(subject, Speaker)}
        shown = sorted([*batch.messages, *batch.context], key=lambda message: message.seq)
        for day, messages in itertools.groupby(shown, lambda one: one.sent_at.astimezone(batch.chat.zone).date()):
            lines.append(f"{day:%A %Y-%m-%d}")
            for message in messages:
                speaker = Speaker(message.person)
                who = f"{shorten(speaker.label, 40)} ({speakers[speaker]})" if speaker in speakers else speaker.label
                if message.id not in numbers:
                    who = "Bot" if message.role == Message.Role.ASSISTANT else who
                    lines.append(f"(context) {who}: {self._words(message, LONGEST_CONTEXT)}")
                    continue
                answers = f", answering [{quoted[message.quote_of]}]" if message.quote_of in quoted else ""
                text = self._words(message, batch.tokens * CHARACTERS_A_TOKEN)
                lines.append(f"[{numbers[message.id]}] {who}{answers}: {text}")
        return lines

    def _words(self, message: Message, most: int) -> str:
        return words_of(self.batch.chat, message, lambda words: shorten(one_line(words), most))


# Made only by the job, while it holds the locks of the batch's chat and of the deck.
LockedBriefing = NewType("LockedBriefing", Briefing)


def brief(batch: Batch) -> Briefing:
    """Collect the known subjects and statements for a batch. A smaller token budget gets fewer of them."""
    briefing, chat = Briefing(batch), batch.chat
    said = "\n".join(message.content for message in (*batch.context, *batch.messages))
    speakers = list(dict.fromkeys(Speaker(message.person) for message in batch.messages))
    people = Q(person__in=[one.person for one in speakers if one.person]) | Q(person=None)
    speaking = Mention.objects.filter(people, chat=chat, speaks=True).select_related("card", "person")
    spoke = {Speaker(mention.person): mention for mention in speaking}

    text = Text(said)
    candidates = mentions_holding(text.keys, chat.bot_id, Q(mention__chat=chat))
    names = names_of_mentions([*candidates, *spoke.values()])
    named = [mention for mention in candidates if text.places_of(names[mention.id].identity)]
    named = named[: _share(MOST_SUBJECTS, batch)]
    known = _worth_knowing(batch, said, [*named, *spoke.values()])

    mentions = {mention.id: mention for mention in (*named, *(statement.latest.mention for statement in known))}
    names |= names_of_mentions(mention for mention in mentions.values() if mention.id not in names)
    writing = {spoke[speaker].id for speaker in speakers if speaker in spoke}
    subjects: list[Speaker | Mention] = [
        *speakers,
        *(mention for mention in mentions.values() if mention.id not in writing),
    ]
    for number, subject in enumerate(subjects, 1):
        briefing.subjects[key := f"s{number}"] = subject
        if mention := spoke.get(subject) if isinstance(subject, Speaker) else subject:
            briefing.names[key], briefing.ids[mention.id] = names[mention.id], key
    briefing.known = {f"k{number}": statement for number, statement in enumerate(known, 1)}
    return briefing


def _worth_knowing(batch: Batch, said: str, mentions: list[Mention]) -> list[Statement]:
    """The current statements that the batch may repeat, replace or complete."""
    claims = Claim.objects.filter(chat=batch.chat).select_related("mention__card", "other")
    claims = claims.order_by("-seq", "-position")
    affairs = claims.filter(kind__in=[Claim.Kind.TASK, Claim.Kind.QUESTION, Claim.Kind.DECISION])
    found = {*affairs[:CONSIDERED], *claims.filter(mention__in=mentions)[:CONSIDERED]}
    keys = set(keys_of(terms_of(said), batch.chat.bot_id))
    current = [statement for statement in reversed(fold(found)) if not statement.until]
    current.sort(key=lambda one: -(len(keys & set(one.latest.keys)) / len(one.latest.keys) + one.is_open / 2))
    return current[: _share(MOST_STATEMENTS, batch)]


def _share(most: int, batch: Batch) -> int:
    return most * batch.tokens // MOST_TOKENS
