import pytest

from tests.cards.reading import reads_marks


@pytest.fixture
def bot(bot, model):
    model.always("cards", reads_marks)
    return bot
