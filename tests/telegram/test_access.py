import pytest
from django.db.models.functions import Now

from apps.bots.models import Link
from tests.support import at_once, rows, tables_holding, work
from tests.waiting import eventually


def start_of(link):
    return f"/start {link['url'].partition('?start=')[2]}"


def admin_start(bot, member=None):
    return start_of((member or bot.owner).call("POST", f"bots/{bot.id}/admin-link/"))


def invite(bot):
    return bot.owner.call("POST", f"bots/{bot.id}/invite-links/", {"name": "Class"})


def answers(bot, chat):
    bot.ask("hello there", chat=chat)
    return "re: hello there" in bot.account.texts(chat)[-1:]


def test_admin_link_opens_an_admin_only_bot_to_one_account(bot):
    bot.change(access="admins", allowed_user_ids=[2])
    start = admin_start(bot)
    assert not answers(bot, 1)
    assert "You are this bot's admin" in bot.ask(start)
    assert answers(bot, 1)
    assert tables_holding(start.split()[1]) == []
    bot.ask(start, chat=2)
    eventually(lambda: any("has been used" in text for text in bot.account.texts(2)))
    assert not answers(bot, 2)


def test_admin_link_opened_by_two_at_once_makes_one_admin(bot):
    start = admin_start(bot)
    at_once(lambda chat: bot.write(start, chat=chat), range(1, 5))
    assert [standing["admin"] for standing in bot.get("standings/")["results"]] == [True]


@pytest.mark.parametrize(
    "spoil", [lambda bot: rows(Link).update(expires_at=Now()), admin_start], ids=["old", "replaced"]
)
def test_dead_admin_link_says_so(bot, spoil):
    start = admin_start(bot)
    spoil(bot)
    assert "has expired" in bot.ask(start)
    assert bot.get("standings/")["results"] == []


def test_link_works_only_for_its_own_bot_and_in_private(bot, owner):
    start, other = admin_start(bot), owner.bot()
    other.ask(start)
    bot.ask(start, chat=-1, user=5)
    assert (bot.get("standings/")["results"], other.get("standings/")["results"]) == ([], [])


def test_bots_admin_may_erase_a_group(bot):
    bot.ask(admin_start(bot), chat=5)
    bot.ask(f"{bot.mention} my secret", chat=-1, user=6)
    bot.ask("/forget all", chat=-1, user=5)
    assert tables_holding("my secret") == []


@pytest.mark.parametrize(("method", "body"), [("PATCH", {"role": "viewer"}), ("DELETE", None)])
def test_member_who_can_no_longer_edit_is_no_longer_an_admin(bot, owner, method, body):
    editor = owner.colleague("editor")
    bot.change(access="admins")
    bot.ask(admin_start(bot, editor))
    assert answers(bot, 1)
    owner.call(method, f"members/{editor.member.id}/", body)
    bot.ask("again")
    assert "again" not in str(bot.messages())


def test_invite_link_admits_until_it_is_revoked(bot, owner):
    bot.change(access="listed")
    link = invite(bot)
    for chat in (1, 1, 2):
        assert "Hello" in bot.ask(start_of(link), chat=chat)
    assert bot.get("invite-links/")["results"][0]["uses"] == 2
    owner.call("DELETE", f"links/{link['id']}/")
    bot.ask(start_of(link), chat=3)
    assert (answers(bot, 1), answers(bot, 3)) == (True, False)
    owner.call("PATCH", f"standings/{bot.get('standings/')['results'][1]['id']}/", {"invited": False})
    assert not answers(bot, 2)


def test_invite_link_does_not_open_an_admin_only_bot(bot):
    bot.change(access="admins")
    bot.ask(start_of(invite(bot)))
    assert bot.chats() == []


def test_blocked_user_is_ignored_but_can_erase_their_data_and_stays_blocked(bot, owner, model):
    bot.ask("my secret")
    standing = owner.call("POST", f"bots/{bot.id}/blocks/", {"channel": "telegram", "external_id": "1"})
    model.calls.clear()
    assert (bot.ask("hi"), bot.ask(start_of(invite(bot))), model.calls) == ("", "", [])
    assert "erased" in bot.ask("/forget all")
    assert (bot.ask("hi"), tables_holding("my secret"), tables_holding("Person1")) == ("", [], [])
    owner.call("PATCH", f"standings/{standing['id']}/", {"blocked": False})
    assert answers(bot, 1)


def test_blocked_user_of_a_session_is_refused(bot, owner):
    owner.call("POST", f"bots/{bot.id}/blocks/", {"channel": "http", "external_id": "u1"})
    refused = owner.api("POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": "hi", "user_id": "u1"})
    work()
    assert (refused.status_code, refused.json()["code"], bot.chats()) == (403, "user_blocked", [])


def test_block_by_username_is_refused_rather_than_ignored(bot, owner):
    refused = owner.api("POST", f"bots/{bot.id}/blocks/", {"channel": "telegram", "external_id": "@bob"})
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["external_id"])
