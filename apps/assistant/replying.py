"""Answering ordinary messages through the model."""

import itertools
from contextlib import nullcontext
from typing import Any

from apps.assistant import notices
from apps.assistant.context import MOST_HISTORY_TOKENS, Context, gather, latest_turns
from apps.assistant.limits import limit_lifted, limit_on, turn_away
from apps.assistant.media.seeing import MOST_IMAGES, look
from apps.assistant.media.taking import take_in
from apps.assistant.remembering import is_unread_remark, take_remark
from apps.assistant.step import Step, needs_the_model
from apps.billing.entitlements import entitlements_of
from apps.billing.metering import Caller, give_reply_back
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.problems import report
from apps.chats.channels import Channel
from apps.chats.dialog import tokens_in
from apps.chats.locking import Outdated, committing
from apps.chats.media import media_of
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_reply
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, LeaseLost, RetryLater, backoff
from apps.knowledge.rules import note_use
from apps.llm.answers import Watcher
from apps.llm.client import Completion, Request, complete
from apps.llm.errors import Blocked, ModelError, Outage, Overflow, OverLimit
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY
from apps.memory.catching_up import note_plan
from apps.memory.summaries import is_due

PATIENCE_SECONDS = 45 + 10 * 60
FEWEST_RETRIES = 5  # The clock alone is not enough: it also runs while this service is down.


def answer(chat: Chat, new: list[Message], channel: Channel | None, lease: Lease, *, patient: bool) -> Message | None:
    """Store the model's reply to `new`; or a notice, unless the chat has had it. Raises RetryLater during an outage."""
    allowed = entitlements_of(chat.workspace)
    note_plan(chat, new[0].seq, with_memory=allowed.memory)
    if limit := limit_on(chat, new, allowed):
        return turn_away(chat, new, lease, limit, allowed)
    if not any(message.text or message.media for message in new):
        return _cannot_open(chat, new, lease)

    step = Step(chat, new, channel, lease, allowed)
    try:
        with channel.working() if channel else nullcontext() as watcher:
            if not isinstance(images := _prepare(step), list):
                return images
            new, caller = step.new, step.caller(Purpose.REPLY)
            context = gather(chat, new, allowed, images)
            try:
                completion, trace = _complete(caller, context, watcher)
            except Blocked as blocked:
                completion, trace = _complete_alone(caller, context, watcher, blocked)
    except OverLimit as error:
        return turn_away(chat, new, lease, error.cause, allowed)
    except ModelError as error:
        time_is_up = lease.retrying_for > PATIENCE_SECONDS and lease.retries >= FEWEST_RETRIES
        if isinstance(error, Outage) and patient and not time_is_up:
            if lease.retries >= RETRIES_WORTH_REPORTING:
                _report(chat, error.cause, error.detail)
            raise RetryLater(max(backoff(lease.retries), error.retry_after)) from None
        return apologise(chat, new, lease, error.cause, error.detail, withhold=isinstance(error, Blocked))

    if completion.replaced:
        _report(chat, completion.replaced, chat.bot.model)
    try:
        return _store(context, completion, trace, lease, with_memory=allowed.memory)
    except (Outdated, LeaseLost):
        give_reply_back(completion.usage_id)
        raise


def _prepare(step: Step) -> list[str] | Message | None:
    """What comes before the reply, which may leave some messages for the next. Returns its images, or a notice."""
    if notice := take_in(step):
        return notice
    if step.allowed.memory and is_unread_remark(step.new[0]) and (notice := take_remark(step, step.new[0])):
        return notice
    images = 0
    for number, message in enumerate(step.new):
        images += bool((media := media_of(message)) and media.kind == "image")
        # The rule that a remark makes holds for the messages after it, and not for those before.
        if images > MOST_IMAGES or (step.allowed.memory and is_unread_remark(message)):
            step.new = step.new[:number]
            break
    return look(step) if any(map(needs_the_model, step.new)) else _cannot_open(step.chat, step.new, step.lease)


def _cannot_open(chat: Chat, new: list[Message], lease: Lease) -> Message | None:
    with committing(chat, lease):
        if all(message.media for message in new):  # Each has had its notice.
            chat.answered_seq = new[-1].seq
            chat.save(update_fields=["answered_seq"])
            return None
        return store_reply(chat, notices.CANNOT_OPEN(chat.bot.language), answers=new[-1], kind=Message.Kind.NOTICE)


def _store(
    context: Context, completion: Completion, trace: dict[str, Any], lease: Lease, *, with_memory: bool
) -> Message:
    chat, text = context.chat, f"{completion.text}…" if completion.cut else completion.text
    with committing(chat, lease):
        limit_lifted(chat)
        reply = store_reply(chat, text, answers=context.new[-1], kind=Message.Kind.DIALOG, trace=trace)
        if with_memory:
            enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
        if is_due([*context.history, *context.new, reply]):
            enqueue(SUMMARISE, chat.id, chat.workspace_id)
    note_use(rule for rule in context.retrieved.rules if str(rule.id) in trace.get("rules", ()))
    return reply


def apologise(
    chat: Chat, new: list[Message], lease: Lease, cause: str, detail: str = "", *, withhold: bool = False
) -> Message:
    """The user gets a short notice and the owner gets the cause. The messages still reach memory."""
    with committing(chat, lease):
        _report(chat, cause, detail)
        limit_lifted(chat)
        if withhold:  # Left in the history, they would get every later turn rejected too.
            Message.objects.filter(id__in=[message.id for message in new]).update(withheld=True)
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
        notice = notices.FOR_CAUSE.get(cause, notices.CANNOT_ANSWER)
        return store_reply(chat, notice(chat.bot.language), answers=new[-1], kind=Message.Kind.NOTICE)


def _complete(caller: Caller, context: Context, watcher: Watcher | None) -> tuple[Completion, dict[str, Any]]:
    """Providers do not publish their windows in any common way, so an overflow halves the history and tries again."""
    chat, history = context.chat, latest_turns(context.history, MOST_HISTORY_TOKENS)
    while True:
        request = Request(context.prompt(history), chat.bot.model, chat.bot.temperature, watcher=watcher)
        try:
            completion = complete(caller, request)
        except Overflow:
            if history:
                history = latest_turns(history, tokens_in(history) // 2)
            elif context.retrieved.passages or context.retrieved.recalled:
                context = context.lighter()
            else:
                raise
        else:
            seqs = sorted(message.seq for message in (*history, *context.new))
            return completion, context.trace | context.retrieved.trace | {
                "messages": seqs,
                "usage": completion.usage_id,
            }


def _complete_alone(
    caller: Caller, context: Context, watcher: Watcher | None, blocked: Blocked
) -> tuple[Completion, dict[str, Any]]:
    """Finds out whether the new messages are to blame for a filter's block, and answers them if they are not."""
    result = _complete(caller, context.alone(), watcher)
    # Of the history, the provider has accepted everything up to the last reply before.
    suspects = itertools.takewhile(lambda message: message.role == Message.Role.USER, reversed(context.history))
    Message.objects.filter(id__in=[message.id for message in suspects if not message.addressed]).update(withheld=True)
    _report(context.chat, "model_filtered", blocked.detail)
    return result


def _report(chat: Chat, cause: str, detail: str) -> None:
    report(chat.bot, Problem.Area.REPLY, cause, detail, chat_id=chat.id)
