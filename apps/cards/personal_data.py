"""What cards hold about people. Every word on a card is stored with the chat that it came from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Ability
from apps.cards import erasure as cards
from apps.cards.display import lines_of
from apps.cards.models import Claim, ReadCursor, Reread
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure, Forgetting

SEQS_AT_ONCE = 2000


class CardData(PersonalData):
    holds = ("cards.Card", "cards.Mention", "cards.Name", "cards.Claim")
    holds_none = {"cards.Run": "Counts, and the codes of failures."}

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        forgetting.sources.update(cards.forget_in_cards(chat, forgetting.reach.person, forgetting.stated_in))

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        cards.drop_derived_claims(chat, (some & erasure.reach.history(chat) for some in erasure.seqs.batches(chat)))
        if erasure.reach.person:
            cards.erase_from_cards(chat, erasure.reach.person)

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        cards.erase_from_cards(chat)

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        if chat.is_import:
            return
        cards.drop_derived_claims(chat, (some.filter(withheld=True) for some in erasure.seqs.batches(chat)))
        if erasure.own_words:
            cards.drop_claims_retelling(chat, erasure.retold_in)

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        return {"cards": _statements(chat, Claim.objects.filter(reach.owns("message__person"), chat=chat))}

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterator[Q]:
        if not entitlements_of(chat.workspace).memory:
            return
        read_cursors = ReadCursor.objects.filter(chat=chat)
        for read_cursor in read_cursors.filter(cursor__lt=F("wanted_seq")):
            yield Q(seq__range=(read_cursor.cursor + 1, read_cursor.wanted_seq))
        if Ability.CARDS in chat.bot.tools and not chat.is_import:
            yield Q(seq__gt=read_cursors.values_list("cursor", flat=True).first() or 0)
        yield Q(id__in=Reread.objects.filter(chat=chat).exclude(reason=Reread.Reason.SKIPPED).values("message"))


def _statements(chat: Chat, claims: QuerySet[Claim]) -> Iterator[dict[str, Any]]:
    """Each statement comes with all its sources, in the stretch of the chat that has its first."""
    seqs, start = claims.order_by("seq").values_list("seq", flat=True), 0
    while first := seqs.filter(seq__gte=start).first():
        start = first + SEQS_AT_ONCE
        here = set(claims.filter(seq__gte=first, seq__lt=start).values_list("statement", flat=True))
        here -= set(claims.filter(seq__lt=first, statement__in=here).values_list("statement", flat=True).distinct())
        theirs, sources = claims.filter(statement__in=here), defaultdict[tuple[UUID, UUID], dict[int, bool]](dict)
        said = theirs.order_by("seq").values_list("mention", "statement", "seq", "message__expired")
        for mention, statement, seq, expired in said:
            sources[mention, statement][seq] = expired
        # A statement may have a claim from every message, so only its fullest one is loaded.
        alike = ("mention_id", "statement")
        fullest = theirs.order_by(*alike, "-voice", "done", "-aspect", "-keys__len", "seq").distinct(*alike)
        keys = {one: (mention, statement) for one, mention, statement in fullest.values_list("id", *alike)}
        for line in lines_of(Claim.objects.filter(id__in=keys), chat):
            seqs_of_it = sources[keys[line.statement.id]]
            yield {
                "about": line.about and line.about.title,
                "kind": line.statement.kind,
                "text": line.statement.text,
                "sources": list(seqs_of_it),
                "expired_sources": [seq for seq, expired in seqs_of_it.items() if expired],
            }
