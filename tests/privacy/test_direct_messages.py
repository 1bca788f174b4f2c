"""A subscriber's /forget also reaches the chats in which a channel's direct messages lie mixed."""

import pytest

from tests.fakes.telegram import DIRECT
from tests.imports.files import load
from tests.support import export_of, tables_holding
from tests.telegram.test_direct_messages import stored_by_an_earlier_release

ANN = {"chat": DIRECT, "user": 2}
INBOX = {"type": "private_supergroup", "id": -DIRECT - 10**12}


@pytest.fixture
def mixed(bot):
    """Ann's message, which an earlier release stored next to somebody else's."""
    hers = bot.write("my dog is Zanzibar", chat=-100, user=2)["message"]
    bot.write("my cat is Zanzibar too", chat=-100, user=1)
    stored_by_an_earlier_release()
    return bot.account.update(hers["text"], **ANN, message_id=hers["message_id"], date=hers["date"])["message"]


def test_erasing_takes_the_subscribers_part_of_mixed_chats_and_nobody_elses(bot, mixed):
    load(bot, export_of(["I keep bees", "I keep ants"], **INBOX))
    bot.ask("/forget all", **ANN)
    assert [bool(tables_holding(text)) for text in ("my dog", "keep bees", "my cat", "keep ants")] == [0, 0, 1, 1]


def test_what_is_forgotten_in_a_mixed_chat_does_not_come_back_as_a_quote(bot, mixed, model):
    bot.ask("/forget Zanzibar", **ANN)
    assert [one["withheld"] for one in bot.messages(DIRECT)] == [True, False]
    bot.ask("and this?", **ANN, reply_to_message=mixed)
    assert "Zanzibar" not in model.seen("reply")[-1].text


def test_erasing_direct_messages_spares_a_private_message_with_the_same_number(bot):
    bot.ask("secret", **ANN, message_id=7)
    bot.ask("/forget all", **ANN)
    unseen = bot.account.update("harmless", chat=2, message_id=7)["message"]
    assert "harmless" in bot.ask("and this?", chat=2, reply_to_message=unseen)
