"""Storing what is new in a question: in its user's session, or else in a temporary chat of its own."""

import itertools
import uuid

from django.db import transaction

from apps.api.apps import HTTP, ONE_OFF
from apps.api.openai.questions import Question, Said
from apps.assistant.call_options import OPTIONS, as_metadata
from apps.assistant.command_parsing import parse_command
from apps.assistant.context import MOST_HISTORY_TOKENS, MOST_MESSAGES
from apps.assistant.recording import erasures_at
from apps.assistant.sessions import post_message
from apps.bots.models import Bot
from apps.chats.intake import UNNAMED, Address, chats_at
from apps.chats.models import Chat, Message
from apps.core.errors import Refusal
from apps.core.text import estimate_tokens, without_tokens

MOST_NEW_MESSAGES = 20


@transaction.atomic
def store_question(*, bot: Bot, question: Question) -> Message:
    """Returns the last message, whose reply is the answer."""
    user, history, (*earlier, last) = question.user, question.history, question.new
    address = Address(HTTP, user) if user else Address(ONE_OFF, str(uuid.uuid4()))
    if not user:
        history, earlier = [*history, *(Said("user", text) for text in earlier)], []
        _check_that_it_fits(history)
    # A session that has begun goes by its own record, so that a resent history never brings back what was forgotten.
    if history and not (user and erasures_at(bot, address, user)):
        _begin_with(history, bot, address)
    for text in _not_yet_stored(earlier, bot, address):
        post_message(bot=bot, address=address, text=text, user_id=user)
    metadata = {name: value for name, value in question.metadata.items() if name != OPTIONS}
    metadata |= as_metadata(instructions=question.instructions, stream=question.stream)
    remark = "" if user else UNNAMED
    return post_message(bot=bot, address=address, text=last, user_id=user, metadata=metadata or None, remark=remark)


def _check_that_it_fits(history: list[Said]) -> None:
    if len(history) >= MOST_MESSAGES - 1 or sum(estimate_tokens(one.text) for one in history) > MOST_HISTORY_TOKENS:
        raise Refusal(
            f"Without `user`, a history must be under {MOST_MESSAGES} messages and {MOST_HISTORY_TOKENS} tokens. "
            "Start a new chat, or send `user`, and the bot will keep the history itself.",
            code="context_length_exceeded",
        )


def _begin_with(history: list[Said], bot: Bot, address: Address) -> None:
    """Makes the chat, unless it exists. Its history is context for replies; memory learns nothing from it."""
    owner, seqs = {"workspace_id": bot.workspace_id}, dict.fromkeys(("last_seq", "answered_seq"), len(history))
    place = {"bot": bot, "channel": address.channel, "external_id": address.external_id, "topic": "", "account": ""}
    chat, is_new = Chat.objects.get_or_create(**place, defaults=owner | seqs)
    if is_new:
        Message.objects.bulk_create(
            (
                Message(**owner, chat=chat, seq=seq, role=role, text=without_tokens(text))
                for seq, (role, text) in enumerate(history, 1)
            ),
            batch_size=500,
        )


def _not_yet_stored(earlier: list[str], bot: Bot, address: Address) -> list[str]:
    """Of the user's messages in a row, some may have come before and got an error. No command is run twice."""
    if not earlier:
        return []
    since_a_command = [*itertools.takewhile(lambda text: not parse_command(text), reversed(earlier))][::-1]
    theirs = Message.objects.filter(chat__in=chats_at(bot, address), role=Message.Role.USER).order_by("-seq")
    stored = set(theirs.values_list("text", flat=True)[: max(len(earlier), MOST_MESSAGES)])
    new = [text for text in since_a_command if without_tokens(text) not in stored]
    if len(new) >= MOST_NEW_MESSAGES:
        raise Refusal(f"A request may bring {MOST_NEW_MESSAGES} new messages at most.")
    return new
