import time

import jwt
import pytest

from apps.chats.identities import site_id_of, telegram_id_of
from apps.chats.models import Person
from tests.support import rows, tables_holding
from tests.webchat.visiting import Browser, new_secret, set_up, signed


@pytest.fixture
def secret(bot):
    set_up(bot)
    return new_secret(bot)


def test_signed_user_has_one_chat_on_every_device_and_actions_know_their_id(bot, secret):
    Browser(bot, signed(secret, "42", name="Anna")).ask("Hi")
    assert Browser(bot, signed(secret, 42, aud="shop")).texts() == ["Hi", "re: Hi"]
    assert Browser(bot, signed(secret, "43")).texts() == []
    person = rows(Person).get()
    with bot.owner.scope():
        assert (person.name, site_id_of(person), telegram_id_of(person)) == ("Anna", "42", "")


def test_signed_id_reaches_neither_an_anonymous_chat_nor_a_telegram_one(bot, secret):
    Browser(bot).ask("Anonymous")
    guest = rows(Person).get()
    bot.ask("From Telegram", chat=7)
    for sub in ("7", guest.external_id):
        assert Browser(bot, signed(secret, sub)).texts() == []
    with bot.owner.scope():
        assert site_id_of(guest) == ""


def test_token_that_is_forged_endless_or_malformed_opens_nothing(bot, secret):
    now = int(time.time())
    assert Browser(bot, signed(secret, "1", exp=now - 120)).refusal() == "expired"
    for token in (
        signed("x" * 64, "1"),
        jwt.encode({"sub": "1"}, secret, "HS256"),
        jwt.encode({"sub": "1", "exp": now + 60}, None, "none"),
        jwt.encode({"sub": "1", "exp": now + 60}, secret, "HS512"),
        *(signed(secret, "1", exp=exp) for exp in (now + 25 * 3600, now * 1000, float("inf"), [1], "soon")),
        *(signed(secret, sub) for sub in ("", None, True, ["1"], "a\x00", "\ud800", "x" * 201)),
        *("42", "site:42", "a.b.c", ""),
    ):
        assert Browser(bot, token).refusal() == "bad_token", token
    assert not rows(Person).exists()


def test_secret_is_encrypted_shown_once_and_can_be_replaced_or_removed(bot, secret):
    (former := Browser(bot, signed(secret, "1"))).ask("Hi")
    assert tables_holding(secret) == []
    assert secret not in str(bot.get("web-chat/")) + bot.owner.browser().get(f"/bots/{bot.id}/web-chat/").text
    renewed = Browser(bot, signed(new_secret(bot), "1"))
    assert (former.poll().status_code, renewed.texts()) == (401, ["Hi", "re: Hi"])
    bot.owner.call("DELETE", f"bots/{bot.id}/web-chat/secret/")
    assert renewed.poll().status_code == 401


def test_chat_for_signed_in_users_only_turns_the_others_away(bot, secret):
    set_up(bot, signed_only=True)
    assert Browser(bot).refusal() == "sign_in"
    assert Browser(bot, signed(secret, "1")).ask("Hi")["text"] == "re: Hi"
    assert bot.owner.api("DELETE", f"bots/{bot.id}/web-chat/secret/").status_code == 400
