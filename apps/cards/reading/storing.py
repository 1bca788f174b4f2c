"""Storing what was found in a batch."""

import copy
import functools
import uuid
from collections import Counter
from collections.abc import Callable
from uuid import UUID

from apps.cards.deck import recount, twin_of, within_reach_of
from apps.cards.models import Aspect, Claim, Mention, Voice
from apps.cards.names import names_of_mentions
from apps.cards.reading.extraction import Findings, Said
from apps.cards.reading.prompt import LockedBriefing
from apps.cards.reading.resolving import Resolver
from apps.cards.statements import Statement, terms_in
from apps.chats.models import Message
from apps.search.terms import keys_of, terms_of


def file_findings(briefing: LockedBriefing, findings: Findings) -> set[UUID]:
    """Store the findings as claims. Return the ids of the messages that produced any."""
    batch, resolver, claims = briefing.batch, Resolver(briefing, findings), []
    resolver.meet_known_subjects()
    for position, said in enumerate(findings.statements):
        sources = [batch.messages[number - 1] for number in said.src]
        other = resolver.mention_for(said.link, sources) if said.link and said.link != said.about else None
        claim = _claim(said, resolver.mention_for(said.about, sources), other, position)
        repeated, replaced = (briefing.known.get(key.casefold()) for key in (said.repeats, said.replaces))
        _place(claim, repeated, replaced, functools.partial(batch.voices.of_messages, sources))
        claims += _store(claim, sources)
    _recount(claims)
    return {claim.message_id for claim in claims}


def file_repeats(briefing: LockedBriefing) -> None:
    """Add each word-for-word repeat as another source of the original's facts, without calling the model."""
    batch = briefing.batch
    facts = list(
        Claim.objects.filter(message__in=[first for _, first in batch.repeats], kind=Claim.Kind.FACT).select_related(
            "mention"
        )
    )
    shared = Counter(
        Claim.objects.filter(chat=batch.chat, wording__in=[fact.wording for fact in facts]).values_list(
            "wording", flat=True
        )
    )
    copies = []
    for again, first in batch.repeats:
        for fact in (copy.copy(fact) for fact in facts if fact.message_id == first.id):
            # A new wording id lets the copy survive the original's erasure, unless its text came from several messages.
            fact.wording = fact.wording if shared[fact.wording] > 1 else uuid.uuid4()
            fact.voice = min(fact.voice, batch.voices.of_messages([again], fact.mention))
            copies += _store(fact, [again])
    _recount(copies)


def _claim(said: Said, mention: Mention, other: Mention | None, position: int) -> Claim:
    naming, bot_id = names_of_mentions([mention])[mention.id], mention.card.bot_id
    terms = terms_in(said.text, said.aspect, terms_of(" ".join([naming.title, *naming.aliases])))
    statement = uuid.uuid4()
    return Claim(
        workspace_id=mention.workspace_id,
        bot_id=bot_id,
        chat_id=mention.chat_id,
        mention=mention,
        other=None if other == mention else other,
        kind=Claim.Kind.TASK if said.kind == "done" else said.kind,
        done=said.kind == "done",
        aspect=said.aspect,
        text=said.text,
        keys=sorted(keys_of(terms, bot_id)),
        statement=statement,
        slot=said.aspect or statement.hex,
        wording=uuid.uuid4(),
        position=position,
    )


def _place(
    claim: Claim, repeated: Statement | None, replaced: Statement | None, voice_about: Callable[[Mention], Voice]
) -> None:
    """Join the claim to the statement that it repeats, or put it in the slot of the statement that it replaces."""
    if claim.done and replaced:
        repeated, replaced = repeated or replaced, None
    old, is_a_repeat = _reload_claim(repeated or replaced), bool(repeated)
    if old and is_a_repeat and old.kind != claim.kind:  # An answer does not repeat its question.
        old, is_a_repeat = (old, False) if old.kind == Claim.Kind.QUESTION else (None, False)
    # Models file the same task under its person or its project. A fact about one is not about the other.
    is_elsewhere = old and old.mention.card_id != claim.mention.card_id
    if old and is_elsewhere and Claim.Kind.FACT in (old.kind, claim.kind) and old.kind != Claim.Kind.QUESTION:
        old = None
    if old:
        claim.voice = voice_about(old.mention if is_elsewhere else claim.mention)
        old = old if within_reach_of(claim, old.mention.card_id).filter(id=old.id).exists() else None
    if old and is_elsewhere:
        claim.mention, claim.other = old.mention, claim.mention
    claim.voice = voice_about(claim.mention)
    twin = old if old and is_a_repeat else twin_of(claim, claim.mention.card)
    if twin and not (old and not is_a_repeat and twin.statement == old.statement and twin.keys != claim.keys):
        claim.statement, claim.slot = twin.statement, claim.aspect or twin.slot
        claim.ticked, claim.ticked_at = twin.ticked, twin.ticked_at
    if old and not is_a_repeat:
        if claim.aspect and old.slot not in Aspect.values:
            Claim.objects.filter(mention=old.mention, slot=old.slot, voice__lte=claim.voice).update(slot=claim.slot)
        claim.slot = claim.aspect or old.slot


def _reload_claim(statement: Statement | None) -> Claim | None:
    """Reload the statement's latest claim, since a merge may have regrouped it after the briefing."""
    claims = Claim.objects.select_related("mention__card")
    return claims.filter(id=statement.latest.id).first() if statement else None


def _store(claim: Claim, sources: list[Message]) -> list[Claim]:
    shared = {field.attname: getattr(claim, field.attname) for field in Claim._meta.concrete_fields}
    said = Claim.objects.filter(message__in=sources, statement=claim.statement, done=claim.done)
    stored = list(said)
    copies = [
        Claim(
            **shared
            | {"id": uuid.uuid4(), "message_id": one.id, "said_at": one.written_at or one.sent_at, "seq": one.seq}
        )
        for one in sources
        if one.id not in {old.message_id for old in stored}
    ]
    for one in copies:
        if one.ticked_at and one.ticked_at < one.said_at:
            one.ticked = one.ticked_at = None
    return stored + Claim.objects.bulk_create(copies)


def _recount(claims: list[Claim]) -> None:
    if mentions := {one for claim in claims for one in (claim.mention_id, claim.other_id) if one}:
        recount(set(Mention.objects.filter(id__in=mentions).values_list("card", flat=True)))
