"""Gets one reply from the model, running its tool calls and retrying with a simpler prompt after a rejection."""

import itertools
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from django.conf import settings

from apps.assistant import notices
from apps.assistant.confirmation import is_confirmed
from apps.assistant.context import MOST_HISTORY_TOKENS, Context
from apps.assistant.outside_tools import UNCERTAIN, UNCONFIRMED
from apps.assistant.prefaces import joined, joined_so_far
from apps.assistant.reply_tags import Tags
from apps.assistant.rounds import MOST_ROUNDS, erase_rounds, store_round, tools_that_worked
from apps.assistant.silence import Silence, has_words, without_the_tag
from apps.assistant.step import Step
from apps.assistant.tables import queried_in
from apps.assistant.tools.base import Turn
from apps.assistant.tools.toolbox import TOOLS_OF, Toolbox
from apps.billing.metering import refund_reply
from apps.billing.models import Purpose
from apps.bots.endings import Success
from apps.bots.models import Problem
from apps.chats.locking import Outdated, committing
from apps.chats.models import Message
from apps.core.jobs.leases import LeaseLost
from apps.core.markers import without_markers, without_markers_so_far
from apps.core.prompts import render_prompt
from apps.llm.answers import Watcher
from apps.llm.calls import NO_CALLS, NOTES, Json
from apps.llm.client import Completion, Request, complete
from apps.llm.errors import Blocked, NoTools, Overflow, Rejected, Unusable
from apps.llm.written_calls import CallFinder

LINKED_SOURCES = 5
LEAST_ROOM_FOR_RESULTS = 1500
MISCALLS_WITH_TOOLS = (
    2  # After this many calls written as text that cannot be run, the model gets one try without tools.
)

_WRITERS = {tool.name for tools in TOOLS_OF.values() for tool in tools if tool.writes}


@dataclass(frozen=True)
class Reply:
    text: str  # Empty if a scheduled prompt has nothing to say.
    trace: dict[str, Any]
    counted_by: int | None  # The usage id to refund if the reply is not stored. None once a tool round is stored.


class Composer:
    """Writes one reply. Whatever is dropped from the prompt to satisfy the provider stays dropped for the turn."""

    def __init__(self, step: Step, context: Context, watcher: Watcher | None) -> None:
        self._step, self._toolbox = step, Toolbox(Turn(step, context))
        self._watcher = watcher
        self._finder = CallFinder(self._toolbox.definitions, "\n".join(message.text for message in step.new))
        self._miscalls: list[str] = []  # The answers that were thrown away for a call written as text.
        # Some providers refuse a call in the current turn that their model did not write, such as a confirmed one.
        offers = self._toolbox.definitions and not any(map(is_confirmed, context.rounds))
        self._context = context if offers else context.without_tools()
        self._history_tokens = MOST_HISTORY_TOKENS

    def compose(self) -> Reply | None:
        """Return the reply, or None if this run is out of time. The next run resumes from the stored rounds."""
        started, rounds = time.monotonic(), self._context.rounds
        while True:
            if rounds:
                self._toolbox.finish(rounds)
                if time.monotonic() - started > settings.MODEL_TIMEOUT:
                    return None
            if len(rounds) >= MOST_ROUNDS or (len(rounds) > 1 and rounds[-1].asked == rounds[-2].asked):
                self._step.report(Problem.Area.TOOLS, "tools_endless")
                self._context = self._context.without_tools()
            try:
                completion, seqs = self._complete()
            except Blocked as blocked:
                completion, seqs = self._complete_alone(blocked)
            if completion.calling is None:
                reply = self._reply(completion, seqs)
                self._clear_problems()
                return reply
            calling = completion.calling
            if completion.text:
                calling = calling.noting(calling.message.get(NOTES, {}) | {"trace": self._trace(completion, seqs)})
            try:
                with committing(self._step.chat, self._step.lease) as locked_chat:
                    stored = store_round(locked_chat, self._step.new[-1], len(rounds) + 1, calling, completion.usage_id)
            except (Outdated, LeaseLost):
                if not rounds:
                    refund_reply(completion.usage_id)
                raise
            rounds.append(stored)

    def _clear_problems(self) -> None:
        step = self._step
        step.succeeded(Problem.Area.REPLY, *(message.person_id for message in step.new))
        if self._context.tools == "offered":
            step.succeeded(Success.TOOLS_ACCEPTED)
            if self._context.rounds:
                step.succeeded(Problem.Area.TOOLS)

    def _complete(self) -> tuple[Completion, list[int]]:
        """Call the model. Return its completion and the seqs of the messages in the prompt."""
        bot, refusal = self._step.chat.bot, None
        caller = self._step.caller(Purpose.REPLY if all(map(is_confirmed, self._context.rounds)) else Purpose.TOOLS)
        while True:
            context = self._context
            history = context.latest_turns(self._history_tokens)
            tools = self._toolbox.definitions if context.tools == "offered" else []
            prompt, watcher = self._reminded(context.prompt(history)), self._watcher and self._show
            request = Request(prompt, bot.model, bot.temperature, watcher=watcher, tools=tools)
            if context.silence is Silence.ALSO_WHEN_EMPTY and not (tools and context.rounds):
                request = replace(request, may_be_empty=True)
            try:
                answer = complete(caller, request)
            except Overflow:
                if not self._shrink(history):
                    raise
            except NoTools as error:
                self._step.report(Problem.Area.TOOLS, error.cause, error.detail)
                self._context = context.without_tools()
            except Rejected as error:
                if not tools:
                    raise
                # The provider may object only to an earlier turn's stored call, so drop those before the tools.
                refusal, has_earlier = error, any(context.earlier_rounds.values())
                self._context = replace(context, earlier_rounds={}) if has_earlier else context.without_tools()
            except Unusable as error:
                if not (tools and context.rounds and error.cause == "model_empty"):
                    raise
                self._context = context.without_tools()  # Some models take a tool's result for the end of the turn.
            else:
                if (completion := self._with_written_calls(answer)) is None:
                    self._note_miscall(answer)
                    continue
                if refusal and not tools:
                    self._step.report(Problem.Area.TOOLS, "tools_refused", refusal.detail)
                if completion.replaced:
                    self._step.report(Problem.Area.REPLY, completion.replaced, bot.model)
                return completion, sorted(message.seq for message in (*history, *context.new))

    def _show(self, so_far: Callable[[], str]) -> None:
        assert self._watcher
        earlier = joined(one.preface for one in self._context.rounds)
        self._watcher(lambda: joined_so_far(earlier, self._finder.safe_so_far(without_markers_so_far(so_far()))))

    def _with_written_calls(self, answer: Completion) -> Completion | None:
        """Turn calls that are written as text into proper ones. None if they cannot be run."""
        if (written := self._finder.find(answer.text)) is None:
            return answer
        if self._context.tools != "offered" or not (written.calls or answer.calling):
            return None
        calling = (answer.calling or NO_CALLS).saying(written.before).also_calling(written.calls)
        # What follows a call that looks something up is a guess at its result.
        if written.after and all(name in _WRITERS for name, _ in calling.calls):
            calling = calling.noting({"after": written.after})
        return replace(answer, calling=calling)

    def _note_miscall(self, answer: Completion) -> None:
        refund_reply(answer.usage_id)
        self._miscalls.append(answer.text)
        if len(self._miscalls) > MISCALLS_WITH_TOOLS:
            raise Unusable("tools_as_text")
        if len(self._miscalls) == MISCALLS_WITH_TOOLS:
            self._step.report(Problem.Area.TOOLS, "tools_as_text")
            self._context = self._context.without_tools()

    def _reminded(self, prompt: list[Json]) -> list[Json]:
        """Tell the model why it is asked again, since the same prompt would likely get the same answer."""
        if self._miscalls:
            late = next(message for message in reversed(prompt) if message["role"] == "system")
            note = render_prompt(f"miscall.{self._step.language}", tools=self._context.tools == "offered")
            late["content"] += f"\n{note}"
        return prompt

    def _shrink(self, history: list[Message]) -> bool:
        """Drop a part of the prompt after an overflow, or return False if nothing more can go.

        Providers have no common way to publish their context size, so it is found by trial.
        """
        context = self._context
        if history:
            self._history_tokens = context.tokens_in(history) // 2
        elif context.retrieved.can_be_lighter:
            self._context = context.lighter()
        elif context.tools == "offered":
            self._history_tokens, self._context = 0, context.without_tools()
        elif context.rounds and context.room_for_results > LEAST_ROOM_FOR_RESULTS:
            self._context = replace(context, room_for_results=context.room_for_results // 4)
        else:
            return False
        return True

    def _complete_alone(self, blocked: Blocked) -> tuple[Completion, list[int]]:
        """Retry a prompt that a content filter blocked, with only the new messages, in case they are not the cause."""
        context, self._context = self._context, self._context.alone()
        result = self._complete()
        # The provider accepted the history up to the last reply, so only later messages are suspect.
        suspects = itertools.takewhile(lambda message: message.role == Message.Role.USER, reversed(context.history))
        Message.objects.filter(id__in=[one.id for one in suspects if not one.addressed]).update(withheld=True)
        if context.rounds:
            erase_rounds(context.chat, after=context.new[-1])
        self._step.report(Problem.Area.REPLY, "model_filtered", blocked.detail)
        return result

    def _reply(self, completion: Completion, seqs: list[int]) -> Reply:
        context, trace = self._context, self._trace(completion, seqs)
        if not (text := self._text_of(completion)):
            return Reply("", trace, None if context.rounds else completion.usage_id)
        calls = [call for one in context.rounds for call in one.calls]
        if any(UNCERTAIN in call.trace for call in calls):
            text = f"{text}\n\n{notices.MAY_BE_DONE(self._step.language)}"
        elif self._may_claim_too_much():
            text = f"{text}\n\n{notices.NOT_DONE(self._step.language)}"
        if not context.rounds:
            return Reply(text, trace, completion.usage_id)
        trace |= queried_in(calls)
        found = (call.trace.get("sources", ()) for call in calls if context.room_for_results)
        sources = [*dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*found))))]
        return Reply(with_sources(text, sources, self._step.language), trace | {"tool_calls": len(calls)}, None)

    def _text_of(self, completion: Completion) -> str:
        """The turn's prefaces and its last answer. Empty if a scheduled prompt has nothing to say."""
        context, said = self._context, without_markers(completion.text)
        prefaces = [one.preface for one in context.rounds]
        if context.new[-1].is_trigger:
            # A trigger can call no person, so those tags alone say nothing.
            if context.silence.is_meant_by(Tags(buttons=False, files=False, handoff=True).read(said).text):
                # What came before a lookup only announced it. What came with a change was the message itself.
                written = (one.preface for one in context.rounds if all(call.name in _WRITERS for call in one.calls))
                return joined(without_the_tag(one) for one in written if not context.silence.is_meant_by(one))
            prefaces, said = [*map(without_the_tag, prefaces)], without_the_tag(said)
            said = said if has_words(said) else ""
        if not said:
            refund_reply(completion.usage_id)
            raise Unusable("model_empty")
        return joined([*prefaces, f"{said}…" if completion.cut else said])

    def _may_claim_too_much(self) -> bool:
        """Whether a change was never made, though the model wrote it as text or spoke before it saw it fail."""
        rounds = self._context.rounds
        announced = {call.name for one in rounds if one.preface for call in one.calls}
        waiting = {call.name for one in rounds for call in one.calls if UNCONFIRMED in call.trace}
        writers = _WRITERS | {tool.name for tool in self._step.outside_tools if tool.writes}
        unmade = writers - tools_that_worked(rounds) - waiting
        return any(name in announced or any(name in miscall for miscall in self._miscalls) for name in unmade)

    def _trace(self, completion: Completion, seqs: list[int]) -> dict[str, Any]:
        return self._context.trace | self._context.retrieved.trace | {"messages": seqs, "usage": completion.usage_id}


def with_sources(text: str, sources: list[str], language: str) -> str:
    """Append links to the sources if the model cited none. Each shows its host, as a page's title could mislead."""
    if not sources or any(source in text for source in sources):
        return text
    first_of_each = {_host_of(source): source for source in reversed(sources)}
    links = [
        f"[{_host_of(one)}]({quote(one, safe=':/?#@!$&+,;=%')})" for one in sources if one in first_of_each.values()
    ]
    return f"{text}\n\n{notices.SOURCES(language)} {', '.join(links[:LINKED_SOURCES])}"


def _host_of(address: str) -> str:
    return re.split(r"[^\w.:-]", address.split("/")[2])[0].removeprefix("www.")
