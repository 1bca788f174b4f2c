import pytest

from tests.scenarios.clock import moved_clock
from tests.support import reads_pairs

COACH = "Keep the client's card:\nName: <name>\nSteps: <how many>\nWeight: <kg>\nFood: <what they ate>"


@pytest.fixture
def calendar():
    """Unlike `clock`, it dates the bot's replies and whatever else is stored, too. It starts on a Monday."""
    with moved_clock() as clock:
        clock.set("2026-03-02 09:00")
        yield clock


@pytest.fixture
def coach(owner, model):
    model.always("memory", reads_pairs)
    return owner.bot(memory_prompt=COACH)
