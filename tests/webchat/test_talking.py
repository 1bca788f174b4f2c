import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.test import Client

from apps.chats.models import Chat, Message
from tests.fakes.provider import Say
from tests.knowledge.test_sending import PNG
from tests.routes.test_walk import stored
from tests.support import at_once, in_thread, rows, tables_holding, tick, work
from tests.waiting import eventually
from tests.webchat.visiting import Browser, set_up


@pytest.fixture
def visitor(keeper):
    set_up(keeper)
    return Browser(keeper)


def in_chat(bot, method, path="", body=None):
    (chat,) = bot.chats()
    return bot.owner.call(method, f"chats/{chat['id']}/{path}", body)


def test_visitor_is_answered_and_remembered_on_a_later_visit(visitor, keeper, model):
    assert visitor.ask("Name=Rex")["text"] == "re: Name=Rex"
    later = Browser(keeper, visitor.token, address="192.0.2.2")
    assert later.texts() == ["Name=Rex", "re: Name=Rex"]
    assert "Name: Rex" in later.ask("/memory")["text"]
    assert Browser(keeper).texts() == []
    assert tables_holding(visitor.token) == []
    assert keeper.account.sent == []


def test_looking_stores_nothing_and_sets_no_cookie(visitor):
    before = stored()
    for path in ("", "widget.js", "messages/", "telegram/"):
        answer = visitor.request("GET", path)
        assert (answer.status_code, dict(answer.cookies)) == (200, {}), path
    assert stored() == before


def test_nothing_answers_until_it_is_switched_on_or_once_the_bot_is_deleted(bot):
    def statuses():
        return {Browser(bot).request("GET", path).status_code for path in ("", "widget.js", "messages/")}

    assert statuses() == {404}
    set_up(bot)
    assert statuses() == {200}
    set_up(bot, enabled=False)
    assert statuses() == {404}
    set_up(bot)
    bot.owner.call("DELETE", f"bots/{bot.id}/")
    assert statuses() == {404}
    work()


def test_resent_message_is_stored_and_counted_once(visitor, keeper):
    set_up(keeper, visitor_cap=1)
    sends = at_once(lambda _: Browser(keeper, visitor.token).send("Hi", key="one").status_code, range(4))
    work()
    assert (sends, visitor.texts()) == ([200] * 4, ["Hi", "re: Hi"])
    assert Browser(keeper).ask("Mine", key="one")["text"] == "re: Mine"


def test_poll_is_empty_until_something_changes_and_shows_the_reply_in_progress(visitor, model):
    model.next("reply", Say("**First** half, and then the rest", hold=(held := threading.Event())))
    stamp = visitor.send("Hi").json()["stamp"]
    with ThreadPoolExecutor() as pool:
        pool.submit(in_thread, work)
        try:
            eventually(lambda: "First half" in str(visitor.poll(stamp=stamp).json()["draft"]))
        finally:
            held.set()
    done = visitor.poll(stamp=stamp).json()
    assert (done["busy"], done["draft"], done["messages"][-1]["spans"]) == (False, None, [["bold", 0, 5, ""]])
    assert visitor.poll(stamp=done["stamp"]).status_code == 204


def test_long_dialog_comes_in_pages(visitor, monkeypatch):
    monkeypatch.setattr("apps.webchat.transcript.PAGE_SIZE", 3)
    visitor.ask("One")
    visitor.ask("Two")
    latest = visitor.poll().json()
    earlier = visitor.poll(before=latest["messages"][0]["seq"]).json()
    assert (latest["has_earlier"], earlier["has_earlier"]) == (True, False)
    assert [message["text"] for message in earlier["messages"]] == ["One"]


def test_answer_button_works_once_and_only_for_its_own_visitor(visitor, keeper, model):
    keeper.change(answer_buttons=True)
    model.next("reply", "Tea?\n[buttons: Yes | No]")
    question = visitor.ask("Hi")
    assert question["buttons"] == [{"label": "Yes", "enabled": True}, {"label": "No", "enabled": True}]
    (other := Browser(keeper)).ask("Hello")
    assert other.send(under=question["id"], position=0).status_code == 409
    assert visitor.send(under=question["id"], position=2).status_code == 409
    assert visitor.ask(under=question["id"], position=1)["text"] == "re: No"
    assert visitor.send(under=question["id"], position=0).status_code == 409
    assert [button["enabled"] for button in visitor.messages()[1]["buttons"]] == [False, False]


def test_reminder_arrives_and_a_button_under_a_notice_cancels_one(visitor, keeper, clock):
    visitor.ask("Hi")
    clock.set("2031-03-03 08:00")
    body = {"chat_id": keeper.chats()[0]["id"], "text": "Water the *plants*", "repeat": "daily", "time": "09:00"}
    keeper.owner.call("POST", f"bots/{keeper.id}/schedules/", body)
    clock.set("2031-03-03 09:00")
    tick()
    assert visitor.texts()[-1] == "Water the *plants*"
    listing = visitor.ask("/reminders")
    visitor.ask(under=listing["id"], position=0)
    clock.set("2031-03-04 09:00")
    tick()
    assert visitor.texts().count("Water the *plants*") == 1


def test_owners_command_is_in_the_menu_and_is_spelled_out(visitor, keeper):
    keeper.change(commands=[{"command": "prices", "description": "Show the prices"}], greeting="<b>Welcome</b>")
    page = visitor.request("GET", "").text
    assert "Show the prices" in page
    assert "&lt;b&gt;Welcome" in page
    assert visitor.ask("/prices")["text"] == "re: /prices (Show the prices)"


def test_sent_file_opens_only_for_its_reader_and_while_it_may_be_sent(visitor, keeper, model):
    document = keeper.upload("Sofa.png", PNG, sendable=True, description="A sofa")
    model.next("reply", "Here.\n[file: Sofa.png]")
    (file,) = visitor.ask("Show me")["files"]
    fetched = visitor.request("GET", f"files/{file['id']}/")
    assert (fetched.getvalue(), fetched["Content-Type"]) == (PNG, "application/octet-stream")
    (other := Browser(keeper)).ask("Hi")
    assert other.request("GET", f"files/{file['id']}/").status_code == 404
    keeper.owner.call("PATCH", f"documents/{document['id']}/", {"sendable": False})
    assert visitor.request("GET", f"files/{file['id']}/").status_code == 404
    assert "could not send" in visitor.messages()[-1]["files"][0]["notice"]


def test_operator_answers_a_visitor_who_asked_for_a_person(visitor, keeper):
    visitor.ask("/human")
    assert len(keeper.listed("attention")) == 1
    in_chat(keeper, "PATCH", body={"paused": True})
    waiting = visitor.send("Anybody?").json()
    assert (waiting["busy"], waiting["with_a_person"]) == (False, True)
    in_chat(keeper, "POST", "messages/", {"text": "Yes, *Anna* here"})
    work()
    assert {"author": "person", "text": "Yes, *Anna* here"}.items() <= visitor.messages()[-1].items()
    assert not rows(Message).filter(delivery="pending").exists()


def test_what_is_forgotten_leaves_the_page(visitor):
    visitor.ask("Name=Rex")
    era = visitor.poll().json()["era"]
    visitor.ask("/forget Rex")
    assert visitor.poll().json()["era"] != era
    assert visitor.texts()
    assert "Rex" not in " ".join(visitor.texts())


def test_blocked_visitor_can_only_erase_their_data(visitor, keeper):
    visitor.ask("Name=Rex")
    who = {"channel": "web", "external_id": keeper.chats()[0]["external_id"]}
    keeper.owner.call("POST", f"bots/{keeper.id}/blocks/", who)
    assert visitor.refusal() == "forbidden"
    visitor.ask("/forget all")
    assert tables_holding("Rex") == []
    assert visitor.refusal("/forget all") == "forbidden"


def test_private_bot_lets_a_visitor_in_by_an_invite_but_makes_no_admin(visitor, keeper, owner):
    keeper.change(access="listed")
    admin_code = owner.call("POST", f"bots/{keeper.id}/admin-link/")["url"].partition("=")[2]
    code = owner.call("POST", f"bots/{keeper.id}/invite-links/", {"name": "Friends"})["url"].partition("=")[2]
    assert visitor.refusal() == "forbidden"
    assert visitor.refusal(start=admin_code) == visitor.refusal(f"/start {admin_code}") == "dead_link"
    assert not rows(Chat).exists()
    assert f"/chat/{keeper.id}/?start={code}" in owner.browser().get(f"/bots/{keeper.id}/access/").text
    assert visitor.ask("Hi", start=code)["text"] == "re: Hi"
    Browser(keeper).ask(f"/start {code}")
    assert tables_holding(code) == ["bots_link"]
    assert [chat.came_from for chat in rows(Chat).all()] == ["Friends"] * 2


@pytest.mark.parametrize("body", [{"text": " \x00"}, {"text": "x" * 4097}, {"key": ""}, {"under": "x", "text": ""}])
def test_bad_message_is_refused(visitor, body):
    assert visitor.refusal(**body) == "invalid"


def test_members_cookie_makes_nobody_a_visitor(visitor, owner):
    assert owner.browser().get(f"/chat/{visitor.bot.id}/messages/").status_code == 401


def test_only_listed_sites_may_frame_the_page(visitor, keeper):
    def policy():
        answer = Client().get(f"/chat/{keeper.id}/")
        assert "X-Frame-Options" not in answer
        return answer["Content-Security-Policy"]

    assert policy().endswith("frame-ancestors 'none'")
    set_up(keeper, sites=["Shop.example/cart?x=1", "https://shop.example:443", "http://пример.рф:8080/"])
    assert policy().endswith("frame-ancestors https://shop.example http://xn--e1afmkfd.xn--p1ai:8080")
