import pytest

from tests.asking.support import picks


@pytest.fixture
def coach(bot, model):
    """A bot whose model takes "knee hurts" and «болят колени» for a match."""
    model.always("judge", picks("knee hurts", "болят колени"))
    return bot
