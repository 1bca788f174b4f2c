"""A new channel needs only to be registered."""

from contextlib import nullcontext

import pytest
from django.core.management import call_command
from django.test import Client

from apps.assistant.sessions import post_message
from apps.bots.access import UserBlocked
from apps.bots.models import Bot
from apps.chats.channel_types import ChannelType, register_channel, registered
from apps.chats.intake import Address
from tests.support import work


class Pigeon:
    sent = []

    def __init__(self, chat, thread):
        self._to = chat.external_id

    def is_open(self):
        return True

    def split(self, message):
        return [message.text]

    def wait_to_send(self, *, scheduled):
        pass

    def working(self):
        return nullcontext()

    def send(self, part):
        self.sent.append((self._to, part))
        return str(len(self.sent))


@pytest.fixture
def by_pigeon(bot, owner):
    """Writes to the bot through a made-up channel, and returns what that channel then sent."""

    def ask(user, text):
        Pigeon.sent.clear()
        with owner.scope():
            post_message(bot=Bot.objects.get(id=bot.id), address=Address("pigeon", user), text=text, user_id=user)
        work()
        return Pigeon.sent

    properties = {"checks_access": True, "gets_broadcasts": True, "private_chat_has_user_id": True}
    register_channel(ChannelType(name="pigeon", label="Pigeon post", factory=f"{__name__}.Pigeon", **properties))
    yield ask
    del registered["pigeon"]


def test_made_up_channel_is_answered_and_shown_in_the_web_admin_and_the_api(bot, owner, by_pigeon):
    assert by_pigeon("loft-7", "hi") == [("loft-7", "re: hi")]

    chat = bot.chat("loft-7")
    assert (chat["channel"], [row["chat"] for row in bot.get("table/?channel=pigeon")["results"]]) == ("pigeon", [chat])
    schema = Client().get("/api/v1/schema/").json()["components"]["schemas"]
    assert all("pigeon" in schema[name]["properties"]["channel"]["enum"] for name in ("Chat", "BlockRequest"))

    table = owner.browser().get(f"/bots/{bot.id}/chats/", {"channel": "pigeon"}).text
    assert ("loft-7" in table, '<span class="badge">Pigeon post</span>' in table) == (True, True)
    assert "re: hi" in owner.browser().get(f"/chats/{chat['id']}/").text
    call_command("makemigrations", "chats", check=True, dry_run=True)


def test_made_up_channel_gets_what_its_properties_ask_for(bot, owner, by_pigeon, clock):
    by_pigeon("loft-7", "hi")
    bot.change(access="listed", allowed_user_ids=[7])
    owner.call("POST", f"bots/{bot.id}/standings/")
    assert by_pigeon("loft-7", "again") == [("loft-7", "re: again")]
    with pytest.raises(UserBlocked):
        by_pigeon("7", "My number is on the list, but that list is of Telegram accounts.")

    clock.forward(minutes=1)
    bot.schedule("News", chat=None, at=clock().isoformat())
    clock.forward(minutes=1)
    bot.due()
    assert Pigeon.sent == [("loft-7", "News")]

    owner.call("POST", f"bots/{bot.id}/blocks/", {"channel": "pigeon", "external_id": "loft-7"})
    with pytest.raises(UserBlocked):
        by_pigeon("loft-7", "hi")
