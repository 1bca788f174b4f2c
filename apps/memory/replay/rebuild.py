"""Rebuilding every chat's memory from its history, under the saved memory prompt."""

from apps.accounts.models import Member
from apps.bots.models import Bot
from apps.core.text import estimate_tokens
from apps.memory.fields import layout_of
from apps.memory.models import Replay
from apps.memory.replay.cost import Estimate, estimate_reading
from apps.memory.replay.every_chat import start_replay

TOKENS_PER_CALL = 900  # Fixed instructions, the context, the current entries and the answer.
TOKENS_PER_MESSAGE = 8  # Its number, time and speaker.


def estimate_rebuild(bot: Bot) -> Estimate:
    per_call = TOKENS_PER_CALL + estimate_tokens(bot.memory_prompt)
    return estimate_reading(bot, per_call=per_call, per_message=TOKENS_PER_MESSAGE)


def start_rebuild(*, bot: Bot, by: Member) -> Replay:
    return start_replay(bot=bot, by=by, kind=Replay.Kind.REBUILD, layout=layout_of(bot))
