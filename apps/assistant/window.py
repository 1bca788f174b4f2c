"""Where a prompt's history starts and whether it is cached, so that a provider's cache is read, not rewritten."""

import itertools
from collections.abc import Sequence
from datetime import timedelta

from apps.chats.models import Message

CACHE_LASTS = timedelta(minutes=30)
TURNS_JUDGED = 4
LONGEST_QUESTION = 10  # In messages.
MOST_GIVEN_UP = 4  # A window may start up to a quarter later than it could.


def turn_starts(history: Sequence[Message]) -> list[int]:
    """The indexes at which the history can be cut so that no reply loses its question."""
    return [
        index
        for index, (before, message) in enumerate(itertools.pairwise(history), 1)
        if not before.addressed and (message.role == Message.Role.USER or message.is_fixed_text)
    ]


def steady_tail(history: list[Message], earliest: int) -> list[Message]:
    """The history from a turn at or soon after the index `earliest`.

    It starts at the roundest seq there, in binary. Later turns choose the same one until it no longer fits, whereas
    the earliest turn that fits would be another each time.
    """
    starts = [index for index in turn_starts(history) if index >= earliest]
    in_a_row = list(itertools.takewhile(lambda index: history[index].addressed, range(earliest, len(history))))
    if len(in_a_row) > LONGEST_QUESTION:  # They got no answers, as when the allowance was spent, so any cut will do.
        starts = sorted({*in_a_row, *starts})
    if not starts:
        return []
    low = history[starts[0]].seq
    high = low + max(history[-1].seq - low, 0) // MOST_GIVEN_UP
    zeros = ((low - 1) ^ high).bit_length() - 1
    roundest = high >> zeros << zeros
    return history[next((index for index in starts if history[index].seq >= roundest), starts[0]) :]


def is_worth_caching(messages: Sequence[Message]) -> bool:
    """False for a chat whose turns lately came further apart than a cache lasts, since writing to one costs extra."""
    turns = [message.sent_at for message in messages if message.addressed][-TURNS_JUDGED:]
    return len(turns) < TURNS_JUDGED or any(later - one < CACHE_LASTS for one, later in itertools.pairwise(turns))
