"""Finding the one card that a speaker or a name belongs to."""

import re
from uuid import UUID

from django.db.models import Q

from apps.cards.models import LONGEST_NAME, Card, Mention, Name, Voice
from apps.cards.names import add_name, identity_of, mentions_holding, names_of_cards, names_of_mentions, vouch_for
from apps.cards.naming.identity import EXPORTER, Likeness, clash, compare, united
from apps.cards.reading.extraction import Findings, Subject
from apps.cards.reading.merging import merge_or_suggest, of_the_kind
from apps.cards.reading.prompt import LockedBriefing, Speaker
from apps.chats.channel_types import registered
from apps.chats.models import Chat, Message, Person
from apps.core.text import one_line, shorten
from apps.search.terms import terms_of


class Resolver:
    """Finds or creates the mention for each subject of an answer. Subjects without a statement are not created."""

    def __init__(self, briefing: LockedBriefing, findings: Findings) -> None:
        self._briefing, self._declared, self._chat = briefing, findings.subjects, briefing.batch.chat
        self._voices = briefing.batch.voices
        self._found: dict[str, UUID] = {}
        # Mentions matched to a new subject of this answer, which no other may take by a doubtful match.
        self._taken: set[UUID] = set()

    def meet_known_subjects(self) -> None:
        """Resolve the briefing's subjects. Every speaker gets a card, hidden while empty, for other chats to match."""
        for key, subject in self._briefing.subjects.items():
            mention, is_news = self._of_a_speaker(subject) if isinstance(subject, Speaker) else (subject, False)
            declared = self._declared.get(key)
            if not (declared and self._is_another(declared, mention)):
                self._found[key] = mention.id
                is_news |= bool(declared and self._learn(_reload_mention(mention.id), declared))
            if is_news:
                merge_or_suggest(_reload_mention(mention.id).card)

    def mention_for(self, key: str, sources: list[Message]) -> Mention:
        """The mention for a subject id. A title that the model made up is stored with the first source."""
        voice = self._voices.of_messages(sources)
        if key not in self._found:
            subject = self._declared[key]
            mention = (met := self._met_before(subject)) or _new_mention(self._chat, subject.kind)
            is_a_project_now = subject.kind == Card.Kind.PROJECT and mention.card.kind == Card.Kind.TOPIC
            if is_a_project_now and voice >= names_of_cards([mention.card])[mention.card_id].voice:
                Card.objects.filter(id=mention.card_id).update(kind=subject.kind)
            is_news = self._learn(mention, subject)
            is_news |= not met and add_name(mention, subject.name, Name.Role.NAME, sources[0].id, voice=voice)
            if is_news:
                merge_or_suggest(_reload_mention(mention.id).card)
            self._found[key] = mention.id
            self._taken.add(mention.id)
        if voice == Voice.OWNER and not self._voices.all_the_owners:
            _adopt(_reload_mention(self._found[key]))
        return _reload_mention(self._found[key])

    def _is_another(self, declared: Subject, mention: Mention) -> bool:
        """Whether the model has reused a known subject's id for a different subject."""
        if (declared.kind == Card.Kind.PERSON) != (mention.card.kind == Card.Kind.PERSON):
            return bool(declared.name) and "kind" in declared.model_fields_set
        return clash(identity_of(declared.kind, declared.name), names_of_mentions([mention])[mention.id].identity)

    def _of_a_speaker(self, speaker: Speaker) -> tuple[Mention, bool]:
        chat, person = self._chat, speaker.person
        stored = Mention.objects.filter(chat=chat, person=person, speaks=True).select_related("card").first()
        mention = stored or _new_mention(chat, Card.Kind.PERSON, person=person, account=account_of(chat, person))
        voice, names = self._voices.of_a_speaker(person), []
        if person:  # Anybody can type another's @username into their name.
            typed = person.name if voice == Voice.OWNER else person.name.replace("@", "")
            names = [_fitted(typed), person.username and _fitted(f"@{person.username}")]
        added = [add_name(mention, name, Name.Role.PROFILE, voice=voice) for name in filter(None, names)]
        if not (stored or added):
            added = [add_name(mention, _fitted(person.external_id if person else chat.name), Name.Role.ID, voice=voice)]
        return mention, any(added)

    def _learn(self, mention: Mention, subject: Subject) -> bool:
        """Store each of the subject's names that a message in the batch contains. Return whether any was new."""
        is_news, first = False, None
        for text, role in ((subject.name, Name.Role.NAME), *((alias, Name.Role.ALIAS) for alias in subject.aka)):
            if holding := self._briefing.batch.holding(identity_of(mention.card.kind, text, role)):
                source = max(holding, key=lambda message: self._voice_of_a_name(mention, message))
                is_news |= add_name(mention, text, role, source.id, voice=self._voice_of_a_name(mention, source))
                first = first or source
        if subject.who and first and mention.card.kind == Card.Kind.PERSON and not mention.speaks:
            add_name(mention, subject.who, Name.Role.HINT, first.id, voice=self._voice_of_a_name(mention, first))
        return is_news

    def _voice_of_a_name(self, mention: Mention, source: Message) -> Voice:
        """A speaker's names count no more than their profile, which is all that tied an admin's words to them."""
        voice = self._voices.of_messages([source], mention)
        return min(voice, self._voices.of_a_speaker(mention.person)) if mention.speaks else voice

    def _met_before(self, subject: Subject) -> Mention | None:
        """The subject's mention in this chat, if any. A unique first name is enough unless something conflicts."""
        roles = ((subject.name, Name.Role.NAME), *((alias, Name.Role.ALIAS) for alias in subject.aka))
        identity = united(identity_of(subject.kind, text, role) for text, role in roles)
        mentions = mentions_holding(
            identity.keys, self._chat.bot_id, Q(mention__chat=self._chat), of_the_kind(subject.kind)
        )
        names, alike = names_of_mentions(mentions), {}
        for mention in mentions:
            naming = names[mention.id]
            likeness = compare(identity, naming.identity)
            if likeness == Likeness.DOUBTFUL:
                adds_to_it = (
                    identity.titles
                    or identity.lasts
                    or identity.usernames
                    or identity.fathers - naming.identity.fathers
                )
                hints_differ = naming.hint and not {*terms_of(naming.hint)} & {*terms_of(subject.who)}
                is_another = mention.id in self._taken or (subject.who and (mention.speaks or hints_differ))
                likeness = Likeness.DIFFERENT if adds_to_it or is_another else likeness
            alike[mention] = likeness
        best = [mention for mention, likeness in alike.items() if likeness and likeness == max(alike.values())]
        # The name is ambiguous, so reuse only a mention with exactly this name.
        if len({mention.card_id for mention in best}) > 1:
            best = [one for one in best if not one.speaks and names[one.id].identity == identity]
        return best[0] if best else None


def _adopt(mention: Mention) -> None:
    """Once an admin has spoken of a subject that others named first, its title is the owner's."""
    naming = names_of_mentions([mention])[mention.id]
    if naming.best and not (mention.speaks or naming.is_the_owners):
        vouch_for([naming.best])
        merge_or_suggest(mention.card)


def _new_mention(chat: Chat, kind: str, *, person: Person | None = None, account: str | None = None) -> Mention:
    card = Card.objects.create(workspace_id=chat.workspace_id, bot_id=chat.bot_id, kind=kind)
    speaker = {"person": person, "speaks": account is not None, "account": account or ""}
    return Mention.objects.create(workspace_id=chat.workspace_id, card=card, chat=chat, **speaker)


def account_of(chat: Chat, person: Person | None) -> str:
    """The key that identifies a speaker across chats. HTML exports have none; HTTP ids never match Telegram's."""
    if person is None:
        return f"chat:{chat.id}"
    if not registered[person.channel].has_telegram_ids:
        return f"person:{person.id}"
    if person.external_id.startswith(EXPORTER):
        return person.external_id
    return f"telegram:{person.external_id}" if re.fullmatch(r"-?\d+", person.external_id) else ""


def _reload_mention(mention_id: UUID) -> Mention:
    """Reload a mention, since its card may just have been merged."""
    return Mention.objects.select_related("card").get(id=mention_id)


def _fitted(name: str) -> str:
    return shorten(one_line(name), LONGEST_NAME)
