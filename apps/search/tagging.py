"""A topic and a sentiment for each user's message, where the owner has asked for them."""

from django.utils.translation import gettext as _
from pydantic import BaseModel

from apps.billing.daily_share import charging
from apps.billing.entitlements import entitlements_of, require_plus
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.bots.outages import retry_after_model_error
from apps.bots.problems import first_with_problems, report, succeeded
from apps.chats.daily_share import share_of
from apps.chats.locking import locked
from apps.chats.models import Chat, Message
from apps.core import standby
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.core.prompts import render_prompt
from apps.core.text import one_line, shorten
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import Misconfigured, Outage, OverShare, Unusable
from apps.llm.routes import is_low_on_tokens, route_for
from apps.search.apps import TAG
from apps.search.indexing import catch_up
from apps.search.messages import topics_of
from apps.search.models import IndexedMessage, Sentiment

MESSAGES_AT_ONCE = 30
EARLIER_MESSAGES = 1000
KNOWN_TOPICS = 30
LONGEST_TOPIC = 40
CRASHES_BEFORE_MOVING_ON = 3

_TAG = object_schema(
    id={"type": "integer"}, topic={"type": "string"}, sentiment={"type": "string", "enum": Sentiment.values}
)


class Tag(BaseModel):
    id: int
    topic: str
    sentiment: str


class Tags(BaseModel):
    tags: list[Tag]


def tag_some(lease: Lease) -> bool:
    standby.require_live()  # The job pays for all that the bot has waiting, not only for what is new.
    waiting = IndexedMessage.objects.filter(bot=lease.subject, untagged=True, bot__tagging=True)
    chats = Chat.objects.filter(id__in=waiting.values("chat")[:1]).select_related("bot", "workspace")
    if (chat := first_with_problems(chats)) is None:
        return False
    allowed = entitlements_of(chat.workspace)
    if not allowed.memory or is_low_on_tokens(route_for(chat.workspace_id, Purpose.TAGS), allowed):
        return False
    batch = list(waiting.filter(chat=chat).select_related("message__person").order_by("seq")[:MESSAGES_AT_ONCE])
    if lease.crashes >= CRASHES_BEFORE_MOVING_ON:  # One batch that breaks the code must not hold up the bot's others.
        report(chat.bot, Problem.Area.TAGS, "internal", chat_id=chat.id)
        _leave_untagged(batch)
        return True
    readable = [row for row in batch if not row.message.withheld]
    try:
        with charging(share_of(chat, [row.message for row in readable])):
            tags = _ask(Caller(chat.workspace, chat.bot_id, chat.id, Purpose.TAGS, allowed), chat, readable)
    except OverShare as error:
        _leave_untagged([row for row in batch if share_of(chat, [row.message]) == error.share])
        return True
    except (Outage, Misconfigured) as error:
        retry_after_model_error(error, chat.bot, lease, Problem.Area.TAGS, chat_id=chat.id)
    except Unusable as error:  # The messages stay untagged, and can be sent again from the search page.
        report(chat.bot, Problem.Area.TAGS, error.cause, chat_id=chat.id)
        tags = {}
    else:
        if readable:
            succeeded(chat.bot, Problem.Area.TAGS, chat_id=chat.id)
    for row in batch:  # Editing or erasing a message deletes its row, so a stale tag updates nothing.
        IndexedMessage.objects.filter(id=row.id).update(untagged=False, **tags.get(row.id, {}))
    return True


def tag_earlier(*, chat: Chat) -> int:
    """Queues the chat's latest untagged messages for tagging, and returns their number."""
    require_plus(chat.workspace)
    if not chat.bot.tagging:
        raise Refusal(_("Turn tagging on in the bot's settings first."), code="tagging_off")
    catch_up(chat)
    with locked(chat):
        lacking = IndexedMessage.objects.filter(chat=chat, sentiment="", message__role=Message.Role.USER)
        latest = lacking.order_by("-sent_at").values("id")[:EARLIER_MESSAGES]
        count = IndexedMessage.objects.filter(id__in=latest).update(untagged=True)
    enqueue(TAG, chat.bot_id, chat.workspace_id)
    return count


def _leave_untagged(rows: list[IndexedMessage]) -> None:
    IndexedMessage.objects.filter(id__in=[row.id for row in rows]).update(untagged=False)


def _ask(caller: Caller, chat: Chat, rows: list[IndexedMessage]) -> dict[int, dict[str, str]]:
    if not rows:
        return {}
    lines = [shorten(one_line(row.message.content), 500) for row in rows]
    answer = ask_for_json(
        caller,
        instructions=render_prompt("tags", russian=chat.bot.language == "ru"),
        material=render_prompt("tags_material", topics=list(topics_of(chat)[:KNOWN_TOPICS]), lines=lines),
        schema=object_schema(tags=list_schema(_TAG)),
        shape=Tags,
    )
    return {
        rows[tag.id - 1].id: {"topic": one_line(tag.topic).casefold()[:LONGEST_TOPIC], "sentiment": tag.sentiment}
        for tag in answer.tags
        if 1 <= tag.id <= len(rows) and tag.sentiment in Sentiment.values
    }
