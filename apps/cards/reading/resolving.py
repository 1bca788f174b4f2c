"""Finding the one card that a speaker or a name belongs to."""

import itertools
import re
from uuid import UUID

from django.db.models import Q

from apps.cards.deck import absorb, matches_of, note_match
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
    """Gives a mention for each subject of an answer. Only those that something is said of are made."""

    def __init__(self, briefing: LockedBriefing, findings: Findings) -> None:
        self._briefing, self._declared, self._chat = briefing, findings.subjects, briefing.batch.chat
        self._found: dict[str, UUID] = {}
        self._taken: set[UUID] = set()  # By a new subject of this answer, and so by no other.

    def meet_known_subjects(self) -> None:
        """Every speaker gets a card, so that what is said of them elsewhere finds it. It shows once it is used."""
        for key, subject in self._briefing.subjects.items():
            mention, is_news = self._of_a_speaker(subject) if isinstance(subject, Speaker) else (subject, False)
            declared = self._declared.get(key)
            if not (declared and self._is_another(declared, mention)):
                self._found[key] = mention.id
                is_news |= bool(declared and self._learn(_fresh(mention.id), declared))
            if is_news:
                settle(_fresh(mention.id).card)

    def mention_for(self, key: str, source: Message) -> Mention:
        """A title that the model has made up is kept with the `source` of what is first said under it."""
        if key not in self._found:
            subject = self._declared[key]
            mention = (met := self._met_before(subject)) or _new_mention(self._chat, subject.kind)
            if subject.kind == Card.Kind.PROJECT:
                Card.objects.filter(id=mention.card_id, kind=Card.Kind.TOPIC).update(kind=subject.kind)
            is_news = self._learn(mention, subject)
            is_news |= not met and add_name(mention, subject.name, Name.Role.NAME, source.id)
            if is_news:
                settle(_fresh(mention.id).card)
            self._found[key] = mention.id
            self._taken.add(mention.id)
        return _fresh(self._found[key])

    def _is_another(self, declared: Subject, mention: Mention) -> bool:
        """Models give a listed id to a new subject."""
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
        """A name is kept only with the message that holds it. Returns whether any was new."""
        is_news, first = False, None
        for text, role in ((subject.name, Name.Role.NAME), *((alias, Name.Role.ALIAS) for alias in subject.aka)):
            if source := self._briefing.batch.first_holding(identity_of(mention.card.kind, text, role)):
                is_news |= add_name(mention, text, role, source)
                first = first or source
        if subject.who and first and mention.card.kind == Card.Kind.PERSON and not mention.speaks:
            add_name(mention, subject.who, Name.Role.HINT, first)
        return is_news

    def _met_before(self, subject: Subject) -> Mention | None:
        """Within one chat a first name is enough, while only one has it and nothing says that this is another."""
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
        if len({mention.card_id for mention in best}) > 1:  # Then it stays what it is: a name that several share.
            best = [one for one in best if not one.speaks and names[one.id].identity == identity]
        return best[0] if best else None


def settle(card: Card) -> None:
    """After a card has gained a name: joins it with the card that it surely is, or notes those that it may be."""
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
        absorb(kept, gone)
        settle(kept)
    elif card.kind in (Card.Kind.PERSON, Card.Kind.PROJECT):
        doubtful = sorted((other for other in alike if alike[other] and other.kind == card.kind), key=alike.__getitem__)
        for other in doubtful[::-1][:MOST_SUGGESTIONS]:
            note_match(card, other.id)


def _the_one(card: Card, identity: Identity, equals: dict[Card, Identity], likeness: Likeness) -> Card | None:
    """Of the cards that are most like it. Those that are left get their turn when the joined card is settled."""
    if likeness < Likeness.LIKELY:
        return None
    if likeness == Likeness.CERTAIN:
        return next(iter(equals))
    apart = Match.objects.filter(card__in=equals, other__in=equals, apart=True).values_list("card", "other")
    parted = {one for pair in apart for one in pair}
    if parted or any(clash(*pair) for pair in itertools.combinations(equals.values(), 2)):
        # It could be any of them. Those with its very name that are just as undecided are at least gathered.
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
    """A bare "Petrov" that could already be Oleg is not settled by meeting Ivan."""
    if card.kind != Card.Kind.PERSON or (
        likeness == Likeness.FULL and theirs.firsts <= ours.firsts and theirs.fathers >= ours.fathers
    ):
        return False
    rivals = {mention.card for mention in mentions_holding(theirs.telling_keys, card.bot_id, _like(card.kind))} - {card}
    others = (naming.identity for naming in names_of_cards(rivals).values())
    return any(compare(theirs, other) >= likeness and clash(ours, other) for other in others)


def _like(kind: str) -> Q:
    """A condition on names. Models waver between a project, a topic and a fact, so those are one kind here."""
    people = Q(mention__card__kind=Card.Kind.PERSON)
    return people if kind == Card.Kind.PERSON else ~people


def _new_mention(chat: Chat, kind: str, *, person: Person | None = None, account: str | None = None) -> Mention:
    card = Card.objects.create(workspace_id=chat.workspace_id, bot_id=chat.bot_id, kind=kind)
    speaker = {"person": person, "speaks": account is not None, "account": account or ""}
    return Mention.objects.create(workspace_id=chat.workspace_id, card=card, chat=chat, **speaker)


def _account_of(chat: Chat, person: Person | None) -> str:
    """An HTML export has only names. An HTTP caller's ids are its own, and prove nothing about Telegram's."""
    if person is None:
        return f"chat:{chat.id}"
    if not registered[person.channel].has_telegram_ids:
        return f"person:{person.id}"
    if person.external_id.startswith(EXPORTER):
        return person.external_id
    return f"telegram:{person.external_id}" if re.fullmatch(r"-?\d+", person.external_id) else ""


def _fresh(mention_id: UUID) -> Mention:
    """Its card may have been merged a moment ago."""
    return Mention.objects.select_related("card").get(id=mention_id)


def _fitted(name: str) -> str:
    return shorten(one_line(name), LONGEST_NAME)
