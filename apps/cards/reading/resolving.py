"""Finding the one card that a speaker or a name belongs to."""

import itertools
import re
from uuid import UUID

from django.db.models import Q

from apps.cards.deck import matches_of, merge_into, note_match
from apps.cards.models import LONGEST_NAME, Card, Match, Mention, Name
from apps.cards.names import add_name, identity_of, mentions_holding, names_of_cards, names_of_mentions
from apps.cards.naming.identity import EXPORTER, Identity, Likeness, clash, compare, united
from apps.cards.reading.extraction import Findings, Subject
from apps.cards.reading.prompt import LockedBriefing, Speaker
from apps.chats.channel_types import registered
from apps.chats.models import Chat, Message, Person
from apps.core.text import one_line, shorten
from apps.search.terms import terms_of

MOST_SUGGESTIONS = 3
MOST_NAMESAKES = 20


class Resolver:
    """Finds or creates the mention for each subject of an answer. Subjects without a statement are not created."""

    def __init__(self, briefing: LockedBriefing, findings: Findings) -> None:
        self._briefing, self._declared, self._chat = briefing, findings.subjects, briefing.batch.chat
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

    def mention_for(self, key: str, source: Message) -> Mention:
        """The mention for a subject id. A title that the model made up is stored with `source` as its message."""
        if key not in self._found:
            subject = self._declared[key]
            mention = (met := self._met_before(subject)) or _new_mention(self._chat, subject.kind)
            if subject.kind == Card.Kind.PROJECT:
                Card.objects.filter(id=mention.card_id, kind=Card.Kind.TOPIC).update(kind=subject.kind)
            is_news = self._learn(mention, subject)
            is_news |= not met and add_name(mention, subject.name, Name.Role.NAME, source.id)
            if is_news:
                merge_or_suggest(_reload_mention(mention.id).card)
            self._found[key] = mention.id
            self._taken.add(mention.id)
        return _reload_mention(self._found[key])

    def _is_another(self, declared: Subject, mention: Mention) -> bool:
        """Whether the model has reused a known subject's id for a different subject."""
        if (declared.kind == Card.Kind.PERSON) != (mention.card.kind == Card.Kind.PERSON):
            return bool(declared.name) and "kind" in declared.model_fields_set
        return clash(identity_of(declared.kind, declared.name), names_of_mentions([mention])[mention.id].identity)

    def _of_a_speaker(self, speaker: Speaker) -> tuple[Mention, bool]:
        chat, person = self._chat, speaker.person
        stored = Mention.objects.filter(chat=chat, person=person, speaks=True).select_related("card").first()
        mention = stored or _new_mention(chat, Card.Kind.PERSON, person=person, account=_account_of(chat, person))
        names = [person.name, person.username and f"@{person.username}"] if person else []
        added = [add_name(mention, _fitted(name), Name.Role.PROFILE) for name in filter(None, names)]
        if not (stored or added):
            added = [add_name(mention, _fitted(person.external_id if person else chat.name), Name.Role.ID)]
        return mention, any(added)

    def _learn(self, mention: Mention, subject: Subject) -> bool:
        """Store each of the subject's names that a message in the batch contains. Return whether any was new."""
        is_news, first = False, None
        for text, role in ((subject.name, Name.Role.NAME), *((alias, Name.Role.ALIAS) for alias in subject.aka)):
            if source := self._briefing.batch.first_holding(identity_of(mention.card.kind, text, role)):
                is_news |= add_name(mention, text, role, source)
                first = first or source
        if subject.who and first and mention.card.kind == Card.Kind.PERSON and not mention.speaks:
            add_name(mention, subject.who, Name.Role.HINT, first)
        return is_news

    def _met_before(self, subject: Subject) -> Mention | None:
        """The subject's mention in this chat, if any. A unique first name is enough unless something conflicts."""
        roles = ((subject.name, Name.Role.NAME), *((alias, Name.Role.ALIAS) for alias in subject.aka))
        identity = united(identity_of(subject.kind, text, role) for text, role in roles)
        mentions = mentions_holding(identity.keys, self._chat.bot_id, Q(mention__chat=self._chat), _like(subject.kind))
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


def merge_or_suggest(card: Card) -> None:
    """After a card has gained a name, merge it with a sure match, or record the possible matches as suggestions."""
    identity = names_of_cards([card])[card.id].identity
    apart = {one for pair in matches_of(card).filter(apart=True).values_list("card", "other") for one in pair}
    others = ~Q(mention__card__in=[card.id, *apart]) & _like(card.kind)
    mentions = mentions_holding(identity.telling_keys, card.bot_id, others)
    mentions += mentions_holding(identity.firsts, card.bot_id, others, most=MOST_NAMESAKES)
    cards = list(dict.fromkeys(mention.card for mention in mentions))
    names = names_of_cards(cards)
    alike = {other: compare(identity, names[other.id].identity) for other in cards}
    best = max(alike.values(), default=Likeness.DIFFERENT)
    equals = {other: names[other.id].identity for other, likeness in alike.items() if likeness == best}
    if same := _the_one(card, identity, equals, best):
        kept, gone = sorted((card, same), key=lambda one: (one.statements == 0, one.created_at))
        merge_into(kept, gone)
        merge_or_suggest(kept)
    elif card.kind in (Card.Kind.PERSON, Card.Kind.PROJECT):
        doubtful = sorted((other for other in alike if alike[other] and other.kind == card.kind), key=alike.__getitem__)
        for other in doubtful[::-1][:MOST_SUGGESTIONS]:
            note_match(card, other.id)


def _the_one(card: Card, identity: Identity, equals: dict[Card, Identity], likeness: Likeness) -> Card | None:
    """Choose which of the equally similar cards to merge with. The rest are considered again after the merge."""
    if likeness < Likeness.LIKELY:
        return None
    if likeness == Likeness.CERTAIN:
        return next(iter(equals))
    apart = Match.objects.filter(card__in=equals, other__in=equals, apart=True).values_list("card", "other")
    parted = {one for pair in apart for one in pair}
    if parted or any(clash(*pair) for pair in itertools.combinations(equals.values(), 2)):
        # The candidates conflict with each other, so merge only with an equally ambiguous card of the same name.
        undecided = (other for other, its in equals.items() if other.id not in parted and not its.accounts)
        exact = (
            other
            for other in undecided
            if (equals[other].lasts, equals[other].fathers) == (identity.lasts, identity.fathers)
            and equals[other].firsts == identity.firsts
        )
        return next(exact, None) if likeness == Likeness.FULL or identity.titles else None
    return next((other for other, its in equals.items() if not _has_a_rival(its, identity, likeness, card)), None)


def _has_a_rival(theirs: Identity, ours: Identity, likeness: Likeness, card: Card) -> bool:
    """Whether a third card fits `theirs` as well: a bare "Petrov" that could be Oleg is not merged with Ivan."""
    if card.kind != Card.Kind.PERSON or (
        likeness == Likeness.FULL and theirs.firsts <= ours.firsts and theirs.fathers >= ours.fathers
    ):
        return False
    rivals = {mention.card for mention in mentions_holding(theirs.telling_keys, card.bot_id, _like(card.kind))} - {card}
    others = (naming.identity for naming in names_of_cards(rivals).values())
    return any(compare(theirs, other) >= likeness and clash(ours, other) for other in others)


def _like(kind: str) -> Q:
    """A filter on names by card kind. Models confuse projects, topics and facts, so those count as one kind."""
    people = Q(mention__card__kind=Card.Kind.PERSON)
    return people if kind == Card.Kind.PERSON else ~people


def _new_mention(chat: Chat, kind: str, *, person: Person | None = None, account: str | None = None) -> Mention:
    card = Card.objects.create(workspace_id=chat.workspace_id, bot_id=chat.bot_id, kind=kind)
    speaker = {"person": person, "speaks": account is not None, "account": account or ""}
    return Mention.objects.create(workspace_id=chat.workspace_id, card=card, chat=chat, **speaker)


def _account_of(chat: Chat, person: Person | None) -> str:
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
