"""Who can link a web chat to a Telegram account, what the browser gains, and how a link ends."""

import re

import pytest

from apps.bots.access import decide
from apps.bots.links import create_admin_link
from apps.chats.identities import site_id_of
from apps.chats.link_codes import MOST_TRIES
from apps.chats.models import Chat, LinkCode, LinkedThread, Person
from apps.core.errors import Conflict, Forbidden, Refusal
from apps.webchat.models import WebChat
from tests.fakes.provider import use
from tests.support import at_once, routine, rows, tables_holding, work
from tests.waiting import eventually
from tests.webchat import visiting
from tests.webchat.linking_support import Browser
from tests.webchat.visiting import set_up


def wrong(code):
    return f"{(int(code) + 1) % 10**6:06}"


def is_refused(browser, code):
    try:
        browser.finish(code)
    except Refusal:
        return True
    return False


def decided(browser, channel, external_id, **values):
    with browser.scope():
        decide(browser.visitor.bot, channel, external_id, **values)


def make_admin(browser):
    with browser.scope():
        link = create_admin_link(bot=browser.visitor.bot, member=browser.bot.owner.member)
    browser.bot.ask(f"/start {link.code}")


def test_pressing_start_links_nothing_and_the_code_is_kept_from_members(bot):
    browser = Browser(bot)
    token, told = browser.start.split()[1], browser.open_telegram()
    work()
    assert ("Never give it to anybody" in told, browser.state.is_linked) == (True, False)
    assert ([one["text"] for one in bot.messages()], tables_holding("Your code")) == (["/start"], [])
    assert (tables_holding(token), bot.account.texts()) == (["chats_linkcode"], [told])


def test_code_links_only_the_browser_that_made_the_link_and_only_once(bot):
    browser, other = Browser(bot), Browser(bot, "guest:b")
    code = browser.code()
    assert is_refused(other, code)
    browser.finish(f" {code[:3]} {code[3:]}")
    work()
    assert (browser.state.is_linked, browser.state.url, other.state.is_linked) == (True, "", False)
    assert "/unlink" in bot.account.texts()[-1]
    browser.unlink()
    assert is_refused(browser, code)


def test_tries_are_limited_even_at_once_and_a_new_code_works(bot):
    browser = Browser(bot)
    code = browser.code()
    assert all(at_once(lambda typed: is_refused(browser, typed), [wrong(code), "", "шесть", "\0", *"1234"]))
    assert (rows(LinkCode).get().wrong_tries, is_refused(browser, code)) == (MOST_TRIES, True)
    assert browser.link().state.is_linked


def test_code_expires(bot, clock):
    browser = Browser(bot)
    code = browser.code()
    clock.forward(minutes=11)
    assert is_refused(browser, code)
    routine("chats.link_codes.prune_codes")
    assert not rows(LinkCode).exists()


def test_group_gets_no_code(bot):
    bot.ask(Browser(bot).start, chat=-5, user=1)
    assert (rows(LinkCode).exists(), tables_holding("link-")) == (False, [])


def test_stranger_of_a_closed_bot_gets_no_code(bot):
    bot.change(access="listed")
    assert ("code" in Browser(bot).open_telegram(), bot.chats()) == (False, [])


@pytest.mark.parametrize("who", [("telegram", "1"), ("web", "guest:a")])
def test_block_of_either_prevents_the_link(bot, who):
    browser = Browser(bot)
    code = browser.code()
    decided(browser, *who, blocked=True)
    with pytest.raises(Forbidden):
        browser.finish(code)


def test_unlinking_does_not_lift_a_block(bot):
    browser = Browser(bot, "site:7").link()
    decided(browser, "telegram", "1", blocked=True)
    browser.unlink()
    blocked = {one["external_id"] for one in bot.get("standings/")["results"] if one["blocked"]}
    assert blocked == {"1", "site:7"}


def test_admin_cannot_link_and_becoming_one_ends_links_and_codes(bot):
    linked, waiting = Browser(bot).link(), Browser(bot, "guest:b")
    code = waiting.code()
    make_admin(linked)
    assert (linked.state.is_linked, is_refused(waiting, code)) == (False, True)
    assert "admin's account cannot be linked" in linked.open_telegram()


def test_each_side_has_its_dialog_and_its_replies(keeper, model):
    keeper.ask("Name=Rex")
    browser, second = Browser(keeper).link(), Browser(keeper, "guest:b").link()
    keeper.account.sent.clear()
    assert browser.ask("hello") == "re: hello"
    call = model.seen("reply")[-1]
    assert ("Name: Rex" in call.system, len(call.dialog), keeper.account.sent) == (True, 1, [])
    assert keeper.ask("again") == "re: again"
    assert (browser.transcript(), second.transcript()) == (["hello", "re: hello"], [])


def test_page_links_and_shows_only_its_own_dialog(keeper):
    set_up(keeper)
    page = visiting.Browser(keeper)
    page.ask("Name=Rex")
    keeper.ask("a secret")
    keeper.write(f"/start {page.request('GET', 'telegram/').json()['url'].partition('?start=')[2]}")
    eventually(lambda: "Your code" in keeper.account.texts()[-1])
    code = re.search(r"\d{6}", keeper.account.texts()[-1])[0]
    assert page.request("POST", "telegram/", code=wrong(code)).status_code == 400
    assert page.request("POST", "telegram/", code=code).json()["is_linked"]
    page.ask("Food=fish")
    keeper.ask("Food=meat")
    assert page.texts() == ["Name=Rex", "re: Name=Rex", "Food=fish", "re: Food=fish"]
    assert (len(keeper.chats()), keeper.entry("Name")["value"], keeper.entry("Food")["value"]) == (1, "Rex", "meat")
    keeper.owner.call("POST", f"bots/{keeper.id}/blocks/", {"channel": "telegram", "external_id": "1"})
    assert page.refusal() == "forbidden"
    assert (page.request("DELETE", "telegram/").json()["is_linked"], page.texts()) == (False, [])
    assert page.refusal() == "forbidden"


def test_reminder_and_operator_answer_where_asked_and_a_broadcast_once(helper, model, clock):
    browser = Browser(helper)
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    browser.ask("remind me")
    helper.schedule("News", chat=None, repeat="interval", minutes=60)
    helper.due()
    browser.link()
    helper.account.sent.clear()
    for _ in range(2):
        clock.forward(minutes=40)
        helper.due()
    helper.in_chat("PATCH", body={"paused": True})
    helper.in_chat("POST", "messages/", {"text": "It is me"})
    work()
    reminder, answer = browser.transcript()[-2:]
    assert ("Tablet" in reminder, answer, helper.account.texts()) == (True, "It is me", ["News"])


def test_reminder_goes_to_telegram_once_the_web_chat_is_switched_off(helper, model, clock):
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    Browser(helper).link().ask("remind me")
    rows(WebChat).update(enabled=False)
    clock.forward(minutes=40)
    helper.due()
    assert "Tablet" in helper.account.texts()[-1]


def test_unlink_in_telegram_shuts_every_browser_out_and_takes_over_their_reminders(helper, model, clock):
    browser, second = Browser(helper).link(), Browser(helper, "guest:b").link()
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    browser.ask("remind me")
    browser.write("/forget all")
    assert helper.ask("/unlink").startswith("No web chat is linked")
    assert (browser.state.is_linked, second.state.is_linked, browser.transcript()) == (False, False, [])
    clock.forward(minutes=40)
    helper.due()
    assert "Tablet" in helper.account.texts()[-1]
    assert helper.ask("/unlink") == "re: /unlink"


def test_unlinked_browser_starts_anew_and_leaves_other_links(keeper, model):
    browser, second = Browser(keeper).link(), Browser(keeper, "guest:b").link()
    browser.ask("Name=Rex")
    browser.unlink()
    browser.unlink()
    browser.ask("hello")
    assert ("Rex" in model.seen("reply")[-1].text, second.state.is_linked) == (False, True)


def test_site_id_stays_and_is_that_of_the_latest_user(bot):
    def site_id():
        with bot.owner.scope():
            return site_id_of(Person.objects.get())

    guest, first = Browser(bot).link(), Browser(bot, "site:7")
    first.ask("hi")
    first.link()
    assert site_id() == "7"
    second = Browser(bot, "site:8").link()
    assert (site_id(), first.state.is_linked, guest.state.is_linked) == ("8", False, True)
    second.unlink()
    assert site_id() == ""


@pytest.mark.parametrize("by", ["telegram", "browser", "member"])
def test_one_erasure_takes_both_sides_and_the_link(keeper, by):
    browser = Browser(keeper)
    browser.ask("Name=Bublik")
    keeper.ask("Food=herring")
    browser.link()
    Browser(keeper, "guest:b").code()
    if by == "member":
        keeper.owner.call("DELETE", f"people/{keeper.person()['id']}/")
    else:
        (keeper if by == "telegram" else browser).ask("/forget all")
    assert [tables_holding(word) for word in ("Bublik", "herring", "guest:a")] == [[], [], []]
    assert [rows(model).count() for model in (LinkedThread, LinkCode, Person)] == [0, 0, 0]


def test_export_names_the_link(bot):
    Browser(bot, "site:7").link()
    assert "site:7" in str(bot.in_chat("GET", "export/"))


def test_waiting_command_is_not_widened_to_the_telegram_chat(bot):
    browser = Browser(bot)
    bot.ask("keep this")
    code = browser.code()
    browser.write("/forget all")
    with pytest.raises(Conflict):
        browser.finish(code)
    work()
    browser.finish(code)
    assert (bot.messages() != [], "chats_message" in tables_holding("keep this"), rows(Chat).count()) == (True, True, 1)


def test_web_reminder_arrives_although_the_bot_is_blocked_in_telegram(helper, model, clock):
    browser = Browser(helper).link()
    rows(Chat).update(blocked=True)
    model.next("reply", use("set_reminder", text="Tablet", minutes=30))
    browser.ask("remind me")
    clock.forward(minutes=40)
    helper.due()
    assert ("Tablet" in browser.transcript()[-1], rows(Chat).get().blocked) == (True, True)
