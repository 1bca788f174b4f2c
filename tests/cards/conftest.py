import pytest

from tests.fakes.cards import reads_marks


@pytest.fixture
def bot(bot, model):
    model.always("cards", reads_marks)
    return bot
