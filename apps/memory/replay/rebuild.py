"""Rebuilding every chat's memory from its history, under the saved memory prompt."""

from apps.accounts.models import Member
from apps.bots.models import Bot
from apps.core.text import estimate_tokens
from apps.memory.fields import layout_of
from apps.memory.models import Replay
from apps.memory.replay.cost import Estimate, estimate_reading
from apps.memory.replay.every_chat import start_replay

TOKENS_PER_CALL = 850  # Fixed instructions, the context, the current entries and the answer.


def estimate_rebuild(bot: Bot) -> Estimate:
    return estimate_reading(bot, per_call=TOKENS_PER_CALL + estimate_tokens(bot.memory_prompt))


def start_rebuild(*, bot: Bot, by: Member) -> Replay:
    return start_replay(bot=bot, by=by, kind=Replay.Kind.REBUILD, layout=layout_of(bot))
