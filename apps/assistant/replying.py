"""Answering ordinary messages through the model."""

import itertools

from apps.assistant import notices
from apps.assistant.call_options import streaming_to
from apps.assistant.composing import Composer, Reply
from apps.assistant.confirmation import ask_to_confirm, may_be_an_answer, questions_in, take_answer
from apps.assistant.context import Context, gather
from apps.assistant.limits import (
    SHARE,
    clear_limit,
    limit_on,
    notify_missed_schedule,
    share_for,
    skip_over_limit,
    spent_share,
)
from apps.assistant.media.intake import read_attachments
from apps.assistant.media.photos import MOST_IMAGES, read_photos
from apps.assistant.models import ToolRound
from apps.assistant.prefaces import store_unfinished
from apps.assistant.rounds import refund_rounds, turn_under_way
from apps.assistant.rule_requests import is_unread_remark, take_remark
from apps.assistant.silence import say_nothing
from apps.assistant.step import Step, needs_the_model
from apps.assistant.tools.toolbox import has_written, may_have_written, writes_anything
from apps.billing.daily_share import DailyShare, charging
from apps.billing.entitlements import entitlements_of
from apps.billing.metering import refund_reply
from apps.bots.models import Problem
from apps.bots.problems import report
from apps.chats.actions import action_of
from apps.chats.channels import Channel
from apps.chats.daily_share import share_of, split_off
from apps.chats.locking import Outdated, committing
from apps.chats.media import media_of
from apps.chats.models import Chat, Message
from apps.chats.outbox import mark_answered, store_reply
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, LeaseLost, RetryLater, backoff
from apps.knowledge.rules import note_use
from apps.llm.errors import Blocked, ModelError, Outage, OverLimit, OverShare
from apps.memory.apps import SUMMARISE, UPDATE_MEMORY
from apps.memory.backlog import record_plan_change
from apps.memory.summaries import is_due
from apps.schedules.misses import count_miss

PATIENCE_SECONDS = 45 + 10 * 60
FEWEST_RETRIES = 5  # Elapsed time alone is not enough, since it also passes while this service is down.


def answer(chat: Chat, new: list[Message], channel: Channel | None, lease: Lease, *, patient: bool) -> Message | None:
    """Store the model's reply to `new`, or a notice if one is due. Raises RetryLater during an outage."""
    allowed = entitlements_of(chat.workspace)
    record_plan_change(chat, new[0].seq, with_memory=allowed.memory)
    if limit := limit_on(chat, new, allowed):
        if chat.bot.tools or allowed.tools:
            refund_rounds(new)
        return skip_over_limit(chat, new, lease, limit, allowed)
    if not any(message.text or message.media for message in new):
        return _cannot_open(chat, new, lease)

    step = Step(chat, new, channel, lease, allowed)
    if spent := spent_share(chat, new, allowed):
        return _answer_around(step, spent, patient=patient)
    if allowed.tools and len(new) > 1:  # Even a bot without abilities may have queried a table.
        new = step.new = _one_turn(step)
    try:
        with channel.working() if channel and not new[0].is_trigger else streaming_to(new) as watcher:
            if not isinstance(images := _prepare(step), list):
                return images
            new = step.new
            if notice := take_answer(step):
                return notice
            with charging(share_for(chat, new)):
                context = gather(step, images)
                reply = Composer(step, context, context.extras.hidden_from(watcher)).compose()
    except OverShare as error:
        return _answer_around(step, error.share, patient=patient)
    except OverLimit as error:
        refund_rounds(new)
        return skip_over_limit(chat, new, lease, error.cause, allowed)
    except ModelError as error:
        time_is_up = lease.retrying_for > PATIENCE_SECONDS and lease.retries >= FEWEST_RETRIES
        if isinstance(error, Outage) and patient and not time_is_up:
            if lease.retries >= RETRIES_WORTH_REPORTING:
                step.report(Problem.Area.REPLY, error.cause, error.detail)
            raise RetryLater(max(backoff(lease.retries), error.retry_after)) from None
        return apologise(chat, new, lease, error.cause, error.detail, withhold=isinstance(error, Blocked))

    try:
        return _store(context, reply, lease, with_memory=allowed.memory) if reply else None
    except (Outdated, LeaseLost):
        if reply and reply.counted_by:
            refund_reply(reply.counted_by)
        raise


def _answer_around(step: Step, spent: DailyShare, *, patient: bool) -> Message | None:
    """Skips the first messages if their sender's share is spent, and otherwise answers those before that sender's."""
    first, theirs = split_off(step.chat, step.new, spent)
    if not theirs:
        return answer(step.chat, first, step.channel, step.lease, patient=patient)
    refund_rounds(first)
    return skip_over_limit(step.chat, first, step.lease, SHARE, step.allowed)


def _one_turn(step: Step) -> list[Message]:
    """The messages to answer together. If a tool can write, they have one sender, who then owns what it stores."""
    new, action = turn_under_way(step.new), action_of(step.new)
    if len(new) < len(action):  # Tools ran before the rest of the action arrived. The turn goes on from their results.
        with committing(step.chat, step.lease):
            ToolRound.objects.filter(question=new[-1]).update(question=action[-1])
        new = action
    if step.outside_tools:  # An answer to a confirmation is a turn of its own.
        new = list(itertools.takewhile(lambda message: not may_be_an_answer(message), new)) or new[:1]
    if step.outside_tools or writes_anything(step.abilities):
        return list(itertools.takewhile(lambda message: message.person_id == new[0].person_id, new))
    return new


def _prepare(step: Step) -> list[str] | Message | None:
    """Read attachments and remarks, perhaps deferring messages to the next turn. Return the images, or a notice."""
    if notice := read_attachments(step):
        return notice
    comment = next((one for one in action_of(step.new) if not one.forwarded), step.new[0])
    if step.allowed.memory and is_unread_remark(comment):
        with charging(share_of(step.chat, [comment])):
            if notice := take_remark(step, comment):
                return notice
    images = 0
    for number, message in enumerate(step.new):
        images += bool((media := media_of(message)) and media.kind == "image")
        # The rule that a remark makes holds for the messages after it, and not for those before.
        if images > MOST_IMAGES or (step.allowed.memory and is_unread_remark(message)):
            step.new = step.new[:number]
            break
    return read_photos(step) if any(map(needs_the_model, step.new)) else _cannot_open(step.chat, step.new, step.lease)


def _cannot_open(chat: Chat, new: list[Message], lease: Lease) -> Message | None:
    with committing(chat, lease) as locked_chat:
        if all(message.media for message in new):  # Each failed attachment has already had a notice.
            mark_answered(locked_chat, new[-1])
            return None
        return store_reply(
            locked_chat, notices.CANNOT_OPEN(chat.bot.language), answers=new[-1], kind=Message.Kind.NOTICE
        )


def _store(context: Context, written: Reply, lease: Lease, *, with_memory: bool) -> Message | None:
    chat, text, trace = context.chat, written.text, written.trace
    with committing(chat, lease) as locked_chat:
        clear_limit(locked_chat)
        if not text:
            refund_rounds(context.new)
            if written.counted_by:
                refund_reply(written.counted_by)
            say_nothing(locked_chat, context.new[-1])
            return None
        questions = questions_in(context.rounds)
        trace = trace | {"asks_to_confirm": True} if questions else trace
        reply = context.extras.store_reply(locked_chat, text, answers=context.new[-1], trace=trace)
        if questions:
            ask_to_confirm(locked_chat, questions, answers=context.new[-1])
        if with_memory and not reply.scheduled:
            enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
        if is_due([*context.history, *context.new, reply]):
            enqueue(SUMMARISE, chat.id, chat.workspace_id)
    note_use(rule for rule in context.retrieved.rules if str(rule.id) in trace.get("rules", ()))
    return reply


def apologise(
    chat: Chat, new: list[Message], lease: Lease, cause: str, detail: str = "", *, withhold: bool = False
) -> Message | None:
    """The user gets a short notice and the owner gets the cause. The messages still reach memory."""
    with committing(chat, lease) as locked_chat:
        report(chat.bot, Problem.Area.REPLY, cause, detail, chat_id=chat.id)
        refund_rounds(new)
        if new[-1].broadcast:  # Nobody asked for a broadcast, so its failure gets no notice.
            count_miss(new[-1])
            mark_answered(locked_chat, new[-1])
            return None
        clear_limit(locked_chat)
        if withhold:  # Left in the history, blocked messages would get every later turn blocked too.
            Message.objects.filter(id__in=[message.id for message in new]).update(withheld=True)
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
        if new[-1].is_trigger:
            return notify_missed_schedule(locked_chat, new[-1])
        notice = notices.DONE_UNSAID if has_written(new) else notices.FOR_CAUSE.get(cause, notices.CANNOT_ANSWER)
        notice = notices.MAY_BE_DONE if may_have_written(new) else notice
        if unfinished := store_unfinished(locked_chat, new, notice(chat.bot.language), withheld=withhold):
            return unfinished
        return store_reply(locked_chat, notice(chat.bot.language), answers=new[-1], kind=Message.Kind.NOTICE)
