"""The stored tool calls of a chat's turns."""

import itertools
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F, QuerySet
from django.db.models.functions import JSONObject

from apps.assistant.models import COPIED_FROM, ToolCall, ToolRound
from apps.assistant.outside_tools import UNCERTAIN
from apps.billing.metering import refund_reply
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.markers import without_markers
from apps.core.paging import each
from apps.core.text import estimate_tokens
from apps.llm.answers import visible_text
from apps.llm.calls import AUTHOR, NOTES, Json, ToolCallMessage

MOST_ROUNDS = 6
NOT_RUN = "Error: this call was never run."
ERASED = "This call has been made. Its arguments and result have since been erased."
ERASED_UNCERTAIN = "Error: this call may or may not have been carried out. Do not repeat it."


@dataclass(frozen=True)
class Round:
    row: ToolRound
    calls: list[ToolCall]
    has_reply: bool = False  # The reply holds the preface, so a prompt need not.

    @property
    def asked(self) -> list[tuple[str, str]]:
        return [(call.name, call.arguments) for call in self.calls]

    @property
    def preface(self) -> str:
        """What the model wrote for the user. Words after a call may tell of its success, so they wait for that."""
        succeeded = all(call.result and not call.failed for call in self.calls)
        after = self.notes.get("after", "") if succeeded else ""
        return without_markers(f"{visible_text(self._said['content'] or '')}\n\n{after}")

    @property
    def notes(self) -> Json:
        return dict(self._said.get(NOTES, {}))

    @property
    def trace(self) -> Json:
        """What went into the preface."""
        return dict(self.notes.get("trace", {}))

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.row.said + "".join(call.result for call in self.calls))

    @property
    def messages(self) -> list[Json]:
        said = ToolCallMessage(self._said)
        said = said.saying("") if self.has_reply and self.trace else said
        return said.with_results(call.result or NOT_RUN for call in self.calls)

    @cached_property
    def _said(self) -> Json:
        if self.row.said:
            return dict(json.loads(self.row.said))
        calls = [{"id": f"{call.id:09}", "function": {"name": call.name, "arguments": "{}"}} for call in self.calls]
        return {"role": "assistant", "content": None, "tool_calls": calls, AUTHOR: ""}


def rounds_after(questions: Collection[Message]) -> dict[int, list[Round]]:
    """The stored rounds of these questions, keyed by the question's seq. Replies may be given with them."""
    answered = {message.answers_seq for message in questions}
    seqs = {message.id: message.seq for message in questions if message.role == Message.Role.USER}
    calls = ToolCall.objects.filter(round__question__in=seqs).select_related("round").order_by("round_id", "position")
    found: dict[int, list[Round]] = {}
    for row, its_calls in itertools.groupby(calls, lambda call: call.round):
        seq = seqs[row.question_id]
        found.setdefault(seq, []).append(Round(row, list(its_calls), has_reply=seq in answered))
    return found


def tools_that_worked(rounds: list[Round]) -> set[str]:
    return {call.name for one in rounds for call in one.calls if call.result and not call.failed}


def turn_under_way(new: list[Message]) -> list[Message]:
    """Cut `new` after the message whose turn already has a tool round. Later messages wait for the next turn."""
    begun = set(ToolRound.objects.filter(question__in=new[:-1]).values_list("question", flat=True))
    return new[: next((number for number, message in enumerate(new, 1) if message.id in begun), len(new))]


def store_round(chat: LockedChat, question: Message, number: int, calling: ToolCallMessage, usage_id: int) -> Round:
    ours = {"workspace_id": chat.workspace_id}
    row = ToolRound.objects.create(**ours, question=question, number=number, said=calling.stored, usage_id=usage_id)
    calls = [
        ToolCall(**ours, round=row, position=position, name=name, arguments=arguments)
        for position, (name, arguments) in enumerate(calling.calls)
    ]
    return Round(row, ToolCall.objects.bulk_create(calls))


def refund_rounds(new: Collection[Message]) -> None:
    """Refund the reply that a turn's first round was charged as, when the turn ends in a notice instead."""
    for usage_id in ToolRound.objects.filter(question__in=new, number=1).values_list("usage_id", flat=True):
        refund_reply(usage_id)


def erase_rounds(chat: Chat, *, after: Message | None = None) -> None:
    """Blank the chat's tool calls, which may quote any of it. The rows stay, so a running turn does not redo them."""
    rounds = ToolRound.objects.filter(question__chat=chat).exclude(said="")
    _erase(rounds.filter(question=after) if after else rounds)


def erase_rounds_holding(chat: Chat, messages: Collection[Message]) -> None:
    """Blank the tool calls of the turns that answered these messages or looked one of them up."""
    seqs, questions = {message.seq for message in messages}, [message.id for message in messages]
    lookups = ToolCall.objects.filter(round__question__chat=chat, trace__has_key="recalled").select_related("round")
    for call in each(lookups.only("trace", "round__question"), "id"):
        if not seqs.isdisjoint(call.trace["recalled"]):
            questions.append(call.round.question_id)
    _erase(ToolRound.objects.filter(question__in=questions).exclude(said=""))


def calls_that_copied(chat: Chat) -> QuerySet[ToolCall]:
    """The tool calls in admins' chats that looked up cards made from this chat."""
    return ToolCall.objects.filter(trace__has_key=COPIED_FROM, trace__contains={COPIED_FROM: [str(chat.id)]})


def erase_copies_of(chat: Chat) -> None:
    if ids := list(calls_that_copied(chat).exclude(round__said="").values_list("round", flat=True)):
        _erase(ToolRound.objects.filter(id__in=ids))


def _erase(rounds: QuerySet[ToolRound]) -> None:
    calls = ToolCall.objects.filter(round__in=rounds)
    calls.filter(result="").update(failed=True)
    calls.filter(failed=True).update(arguments="{}", result=NOT_RUN)
    calls.filter(failed=False).update(arguments="{}", result=ERASED)
    calls.filter(trace__has_key=UNCERTAIN).update(result=ERASED_UNCERTAIN, trace={UNCERTAIN: True})
    calls.exclude(trace__has_any_keys=[COPIED_FROM, UNCERTAIN]).update(trace={})
    # These ids stay, so that erasing one of those statements later still finds the reply that was given it.
    ids = JSONObject(**{key: F(f"trace__{key}") for key in (COPIED_FROM, "cards")})
    calls.filter(trace__has_key=COPIED_FROM).update(trace=ids)
    rounds.update(said="")
