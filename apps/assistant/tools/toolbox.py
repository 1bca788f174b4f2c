"""The tools of one turn, and running the calls that a model has made."""

import contextvars
import itertools
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib import import_module

from django import db
from django.db import transaction
from django.db.models import Q
from pydantic import ValidationError

from apps.assistant.confirmation import is_confirmed, waiting_for_the_user
from apps.assistant.models import ToolCall
from apps.assistant.outside_tools import UNCERTAIN, WROTE, OutsideTool
from apps.assistant.rounds import Round
from apps.assistant.tools import tables
from apps.assistant.tools.base import Result, Tool, Turn
from apps.assistant.tools.outside import CUT_OFF, STILL_OPEN, OutsideCall, may_take_effect
from apps.bots.causes import explain
from apps.bots.models import Ability
from apps.chats.locking import Outdated, committing
from apps.chats.models import Message
from apps.core.database import fetch, release_connection, through_outages
from apps.core.errors import Refusal
from apps.core.jobs.leases import RetryLater
from apps.core.shares import SharedPlaces, ShareUsedUp
from apps.core.text import clean_json, clean_text, shorten
from apps.llm.calls import Json
from apps.llm.errors import ModelError

logger = logging.getLogger(__name__)

MOST_IN_A_ROUND = 20
LONGEST_RESULT = 16_000

_REPEATED = Result("Error: You have done exactly this already. Now answer the user.", failed=True)
_OUTCOME = ["result", "failed", "milliseconds", "trace"]
_CRASHED = Result("Error: The tool failed, and nothing was changed.", failed=True)

_threads = SharedPlaces(640)

TOOLS_OF: dict[str, list[type[Tool]]] = {
    ability: import_module(f"apps.assistant.tools.{ability}").TOOLS for ability in Ability.values
}
BUILT_IN_NAMES = {tool.name for tools in (*TOOLS_OF.values(), tables.TOOLS) for tool in tools}


def writes_anything(abilities: Iterable[str]) -> bool:
    return any(tool.writes for ability in abilities for tool in TOOLS_OF[ability])


def has_written(questions: list[Message]) -> bool:
    """Whether a tool has changed something for these messages."""
    writers = [tool.name for tools in TOOLS_OF.values() for tool in tools if tool.writes]
    calls = ToolCall.objects.filter(round__question__in=questions, failed=False).exclude(result="")
    return calls.filter(Q(name__in=writers) | Q(trace__has_key=WROTE)).exists()


def may_have_written(questions: list[Message]) -> bool:
    return ToolCall.objects.filter(round__question__in=questions, trace__has_key=UNCERTAIN).exists()


class Toolbox:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._tools = turn, dict[str, type[Tool]]()
        self.definitions: list[Json] = []
        switched_on = [tool for ability in TOOLS_OF if ability in turn.step.abilities for tool in TOOLS_OF[ability]]
        for tool in (*switched_on, *tables.TOOLS):
            if (tool.for_schedules or not turn.source.is_trigger) and (definition := tool.definition(turn)):
                self._tools[tool.name] = tool
                self.definitions.append({"type": "function", "function": definition})
        self._outside: dict[str, OutsideTool] = {}
        for outside in turn.step.outside_tools:
            if definition := outside.definition(turn.source):
                self._outside[outside.name] = outside
                self.definitions.append({"type": "function", "function": definition})

    def finish(self, rounds: list[Round]) -> None:
        """Run the last round's pending calls: writing tools one by one, then reading tools in parallel."""
        used = Counter(call.name for earlier in rounds[:-1] for call in earlier.calls)
        reading: dict[ToolCall, Tool] = {}
        refused, started = [], time.monotonic()
        for call in rounds[-1].calls:
            used[call.name] += 1
            if call.result:
                continue
            try:
                tool = self._checked(call, used[call.name])
            except Refusal as refusal:
                refused.append(_noted(call, _error(refusal.detail), 0))
            else:
                if isinstance(tool, OutsideCall) and (tool.tool.writes or tool.tool.confirm):
                    if time.monotonic() - started > tool.seconds:  # Or slow servers would outlast the job's deadline.
                        raise RetryLater(0)
                    self._call_once(call, tool, rounds)
                elif tool.writes and self._was_done(tool, rounds):
                    refused.append(_noted(call, _REPEATED, 0))
                elif tool.writes:
                    self._write(call, tool)
                else:
                    reading[call] = tool
        if done := [*refused, *self._read(reading)]:
            with committing(self._turn.chat, self._turn.step.lease):
                _save(done)
        if not all(call.result for call in reading):  # The next run takes up the calls that got no thread.
            raise RetryLater(1)

    def _was_done(self, tool: Tool, rounds: list[Round]) -> bool:
        """Whether the same call already succeeded in this turn. Small models repeat calls that worked."""
        done = [call for one in rounds for call in one.calls if call.result and not call.failed]
        done = list(itertools.takewhile(lambda call: call.name != tool.undone_by, reversed(done)))
        with suppress(Refusal):  # An earlier call's arguments may have been erased.
            return any(call.name == tool.name and self._checked(call, 1) == tool for call in done)
        return False

    def _checked(self, call: ToolCall, uses: int) -> Tool:
        if (kind := OutsideCall if call.name in self._outside else self._tools.get(call.name)) is None:
            raise Refusal(f"There is no such tool. The tools are: {', '.join([*self._tools, *self._outside])}.")
        if call.position >= MOST_IN_A_ROUND or uses > kind.most_in_a_turn:
            raise Refusal(f"At most {MOST_IN_A_ROUND} calls at once, and {kind.most_in_a_turn} of this tool in a turn.")
        try:
            given = clean_json(json.loads(call.arguments, strict=False))
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise Refusal("The arguments are not a JSON object.")
        if outside := self._outside.get(call.name):
            return OutsideCall.of(outside, given, call, self._turn)
        try:  # Many models fill in every argument, and leave empty those that they do not mean.
            return kind.model_validate({name: value for name, value in given.items() if value not in (None, "", [])})
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in invalid.errors())
            raise Refusal(shorten(f"Wrong arguments. {'; '.join(faults)}.", 1000)) from None

    def _write(self, call: ToolCall, tool: Tool) -> None:
        turn = self._turn
        if tool.asks_who_is_in_charge:
            _ = turn.in_charge

        @transaction.atomic
        def change() -> Result | str:
            fetch("SELECT set_config('statement_timeout', %(limit)s, true)", {"limit": f"{tool.seconds}s"})
            return tool.run(turn)

        try:
            with committing(turn.chat, turn.step.lease) as turn.lock:
                _save([_noted(call, *_attempt(change, tool))])
        finally:
            turn.lock = None

    def _call_once(self, call: ToolCall, outside: OutsideCall, rounds: list[Round]) -> None:
        """The call is stored as cut off before it leaves, so that a turn which crashes does not make it again."""
        turn, result = self._turn, CUT_OFF
        if outside.tool.confirm and not is_confirmed(rounds[-1]):
            result = waiting_for_the_user(outside.tool.in_words(outside.arguments))
        if earlier := self._made_before(outside, rounds):
            result = STILL_OPEN if earlier.failed else _REPEATED
        with committing(turn.chat, turn.step.lease):
            _save([_noted(call, result, 0)])
        if result is CUT_OFF:
            _noted(call, *_attempt(lambda: outside.run(turn), outside, crashed=CUT_OFF))
            # The result is kept even if the turn is done again, unless the call has been erased meanwhile.
            row = ToolCall.objects.filter(id=call.id, result=CUT_OFF.text)
            through_outages(lambda: row.update(**{name: getattr(call, name) for name in _OUTCOME}))

    def _made_before(self, outside: OutsideCall, rounds: list[Round]) -> ToolCall | None:
        """The same call, earlier in this turn. One whose arguments have been erased may have been the same."""
        for one in rounds:
            for call in (call for call in one.calls if call.name == outside.tool.name and may_take_effect(call)):
                if not one.row.said:
                    return call
                with suppress(Refusal):
                    if isinstance(same := self._checked(call, 1), OutsideCall) and same.arguments == outside.arguments:
                        return call
        return None

    def _read(self, tools: dict[ToolCall, Tool]) -> list[ToolCall]:
        if not tools:
            return []
        release_connection()
        pool, started = ThreadPoolExecutor(len(tools), "tool"), time.monotonic()
        running = {}
        with suppress(ShareUsedUp):
            for call, tool in tools.items():
                place = ExitStack()  # The thread gives it back, since a tool that has timed out still runs.
                place.enter_context(_threads.take(self._turn.chat.workspace_id))
                # The context carries the workspace's scope, and whose daily share the calls count against.
                running[call] = pool.submit(contextvars.copy_context().run, self._read_one, tool, place)
        pool.shutdown(wait=False)  # A tool that times out is abandoned, which is safe because it only reads.
        for call, future in running.items():
            seconds = tools[call].seconds
            try:
                _noted(call, *future.result(max(started + seconds - time.monotonic(), 0)))
            except TimeoutError:
                _noted(call, _error(f"No result came within {seconds:g} seconds."), seconds)
        return list(running)

    def _read_one(self, tool: Tool, place: ExitStack) -> tuple[Result, float]:
        try:
            with place:
                return _attempt(lambda: tool.run(self._turn), tool)
        finally:
            db.connection.close()


def _attempt(run: Callable[[], Result | str], tool: Tool, *, crashed: Result = _CRASHED) -> tuple[Result, float]:
    """Run and time a tool. An error becomes a result for the model and does not fail the turn."""
    started = time.monotonic()
    try:
        result = run()
    except Refusal as refusal:
        result = _error(refusal.detail)
    except ModelError as error:
        # The sentences after the first are advice to the owner.
        result = _error(explain(error.cause).partition(". ")[0])
    except Outdated:
        raise
    except Exception:
        logger.exception("The tool %s crashed.", tool.name)
        result = crashed
    return Result(result) if isinstance(result, str) else result, time.monotonic() - started


def _error(text: str) -> Result:
    return Result(f"Error: {text}", failed=True)


def _noted(call: ToolCall, result: Result, seconds: float) -> ToolCall:
    call.result, call.failed = shorten(clean_text(result.text), LONGEST_RESULT) or "Done.", result.failed
    call.trace, call.milliseconds = result.trace, round(seconds * 1000)
    return call


def _save(calls: list[ToolCall]) -> None:
    ToolCall.objects.bulk_update(calls, _OUTCOME)
