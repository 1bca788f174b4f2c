import itertools

import pytest

from tests.fakes.telegram import Refuse
from tests.support import sets, work

OLD, NEW = -55, -1000000000055


@pytest.fixture
def group(bot, model):
    model.next("memory", sets("Name", "Rex", about=None))
    bot.ask(f"{bot.mention} we meet on Fridays", chat=OLD, user=5)
    return bot


@pytest.mark.parametrize("order", list(itertools.permutations(["to", "from", "message"])), ids="-".join)
def test_supergroup_keeps_history_and_memory_in_any_order(group, model, order):
    steps = {
        "to": lambda: group.write(chat=OLD, user=5, migrate_to_chat_id=NEW),
        "from": lambda: group.write(chat=NEW, user=5, migrate_from_chat_id=OLD),
        "message": lambda: group.ask(f"{group.mention} early", chat=NEW, user=5),
    }
    for step in order:
        steps[step]()
    group.ask(f"{group.mention} when?", chat=NEW, user=5)
    prompt = model.seen("reply")[-1].text
    assert all(words in prompt for words in ("on Fridays", "early", "Name: Rex"))
    assert [chat["external_id"] for chat in group.chats()] == [str(NEW)]
    assert len(group.account.texts(NEW)) == 2


def test_reply_follows_a_group_that_moved_meanwhile(group):
    group.account.script["sendMessage"].append(Refuse(400, parameters={"migrate_to_chat_id": NEW}))
    group.write(f"{group.mention} hello", chat=OLD, user=5)
    work(retries=1)
    assert len(group.account.texts(NEW)) == 1


def test_unanswered_message_of_the_old_group_is_still_answered(group):
    group.ask(f"{group.mention} early", chat=NEW, user=5)
    group.write(f"{group.mention} straggler", chat=OLD, user=5)
    assert "straggler" in group.ask(chat=NEW, user=5, migrate_from_chat_id=OLD)
