"""What turns leave about people: tool calls, and the replies to an admin that drew on another chat's cards."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Q

from apps.assistant.models import ToolCall
from apps.assistant.rounds import calls_that_copied, erase_copies_of, erase_rounds, erase_rounds_holding
from apps.bots.access import user_accesses_of
from apps.cards.erasure import gave_cards
from apps.cards.models import Claim
from apps.chats.channel_types import channel_names
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.paging import each, pages
from apps.privacy.copies import erase_copies
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure

Reply = tuple[UUID, int]  # Its chat and its seq.


class ToolData(PersonalData):
    holds = ("assistant.ToolRound", "assistant.ToolCall")

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        erase_copies_of(chat)
        if not chat.is_import:
            erase_rounds(chat)

    @contextmanager
    def watch_copies(self, chat: LockedChat, reach: Reach) -> Iterator[None]:
        lent = _claims_given_elsewhere(chat) if gave_cards(chat) else {}
        yield
        left = set(Claim.objects.filter(id__in=[claim.id for claim in lent]).only("id"))
        texts, seqs = defaultdict[UUID, set[str]](set), defaultdict[UUID, set[int]](set)
        for claim in lent.keys() - left:
            for other, seq in lent[claim]:
                texts[other].add(claim.text)
                seqs[other].add(seq)
        for other in seqs:
            erase_copies(chat, other, texts[other], since=min(seqs[other]), seqs=seqs[other])

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        """A person's export omits tool calls, whose results may quote anyone."""
        calls = ToolCall.objects.filter(round__question__chat=chat).select_related("round__question")
        calls = calls.only("name", "arguments", "result", "round__question__seq")
        return {
            "tool_calls": (
                fields_of(call, "name", "arguments", "result") | {"seq": call.round.question.seq}
                for call in (() if reach.person else each(calls, "id"))
            )
        }

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        if not chat.is_import:
            erase_rounds_holding(chat, messages)


def _claims_given_elsewhere(chat: Chat) -> dict[Claim, set[Reply]]:
    """The chat's claims that replies in other chats were given. A trace names only a statement's latest claim."""
    found = defaultdict[Claim, set[Reply]](set)
    for given in _cards_given_elsewhere(chat):
        cited = Claim.objects.filter(id__in={one for ids in given.values() for one in ids})
        statements = {str(one): statement for one, statement in cited.values_list("id", "statement")}
        replies = defaultdict[UUID | None, set[Reply]](set)
        for reply, ids in given.items():
            for one in ids:
                replies[statements.get(one)].add(reply)
        for claim in Claim.objects.filter(chat=chat, statement__in=statements.values()).only("text", "statement"):
            found[claim] |= replies[claim.statement]
    return found


def _cards_given_elsewhere(chat: Chat) -> Iterator[dict[Reply, list[str]]]:
    """The ids of the claims in each reply's prompt or tool results, a page at a time."""
    users = user_accesses_of(chat.bot).values("external_id")  # A former admin still has their row.
    may_see_all = Q(channel__in=channel_names(is_test=True)) | Q(external_id__in=users)
    readers = Chat.objects.filter(may_see_all, bot=chat.bot_id).exclude(id=chat.id)
    replies = Message.objects.filter(chat__in=readers, trace__has_key="cards").only("chat", "seq", "trace")
    for page in pages(replies, "chat_id", "seq"):
        yield {(reply.chat_id, reply.seq): reply.trace["cards"] for reply in page}
    calls = calls_that_copied(chat).select_related("round__question")
    for call in each(calls.only("trace", "round__question__chat", "round__question__seq"), "id"):
        question = call.round.question
        later = Message.objects.filter(chat=question.chat_id, seq__gt=question.seq, answers_seq=question.seq)
        for seq in later.filter(kind=Message.Kind.DIALOG).order_by("seq").values_list("seq", flat=True)[:1]:
            yield {(question.chat_id, seq): call.trace["cards"]}
