"""Choices outlast a refresh, paging and helper buttons, and the figures beside them follow."""

import pytest

from apps.dashboard import imports
from tests.dashboard.forms import form_with
from tests.dashboard.test_pages import HTMX, BotForm
from tests.imports.files import load, stored
from tests.imports.test_lifetime import ACCOUNT
from tests.imports.test_mapping import MAPPING, ROLES, TABLE, mapped
from tests.knowledge.test_rules import PROMPT
from tests.support import work


@pytest.fixture
def browser(owner):
    return owner.browser()


@pytest.fixture
def review(bot):
    return f"/imports/{load(bot, ACCOUNT, review=True)['id']}/"


@pytest.fixture
def table(bot):
    """The review of a table with the chats “anna” and “boris”."""
    state = mapped(bot, load(bot, TABLE, "t.csv"), **MAPPING, roles=ROLES)
    return f"/imports/{state['id']}/"


def remap(browser, review, **changes):
    answer = form_with(browser.get(f"{review}columns/"), "text").send(browser, **changes)
    work()
    return answer


def ticks_of(browser, review):
    return form_with(browser.get(review), "shown").values.get("take", [])


def test_chat_that_was_left_out_stays_out_under_a_new_mapping_even_after_a_wrong_one(bot, owner, browser, table):
    form = form_with(browser.get(table), "shown")
    form.send(browser, take=form.values["take"][1:], page=1)
    remap(browser, table, order="mood")
    assert owner.call("GET", f"{table[1:]}chats/")["results"] == []
    remap(browser, table, order="")
    form_with(browser.get(table), "shown").send(browser, consent="on")
    work()
    assert list(stored(bot)) == ["Boris"]


@pytest.mark.parametrize(("kept", "ticked"), [(2, 1), (1, 0)])
def test_chats_with_new_ids_are_ticked_only_if_none_was_left_out(browser, table, kept, ticked):
    form = form_with(browser.get(table), "shown")
    form.send(browser, take=form.values["take"][:kept], page=1)
    remap(browser, table, chat="", single_chat="all", several_people="group")
    assert len(ticks_of(browser, table)) == ticked


def test_review_from_before_a_new_mapping_imports_nothing(bot, browser, table):
    older = form_with(browser.get(table), "shown")
    remap(browser, table, order="")
    assert "read again meanwhile" in older.send(browser, consent="on", headers={"Referer": table}).text
    work()
    assert bot.chats() == []


def test_mapping_goes_back_and_forth_and_an_older_one_is_refused_once(browser, table):
    older = form_with(browser.get(f"{table}columns/"), "text")
    for order in ("", "msg_no", ""):
        assert "already done" not in remap(browser, table, order=order).text
    refused = older.send(browser, name="")
    assert "chosen differently meanwhile" in refused.text
    assert form_with(refused, "text").send(browser, follow=False).url == table


@pytest.mark.parametrize("page", ["", "columns/"])
@pytest.mark.parametrize("was_started", [False, True])
def test_discarding_the_file_does_not_delete_an_import_that_was_started_meanwhile(
    bot, browser, table, page, was_started
):
    older = form_with(browser.get(table + page), "discard")
    if was_started:
        form_with(browser.get(table), "shown").send(browser, consent="on")
        work()
    browser.post(f"{table}delete/", older.values | {"discard": ""})
    assert (len(bot.listed("imports")), len(bot.chats())) == ((1, 2) if was_started else (0, 0))


def test_each_tick_of_a_review_is_stored_and_counted(browser, review):
    figures = browser.post(review, {"shown": [0, 1, 2], "take": [0, 2], "consent": "on"}, headers=HTMX)
    assert "For 2 messages" in figures.text
    values = BotForm(browser.get(review)).values
    assert (values["take"], "cards" in values) == (["0", "2"], False)


@pytest.mark.parametrize("button", [{"every": "yes"}, {"every": "no"}, {"page": 2}])
def test_helper_buttons_leave_the_other_choices_alone(bot, browser, button):
    table = b"session_id,role,content\n1,user,Hi\n2,user,Hello\n"
    review = f"/imports/{bot.upload('chats.csv', table, 'imports', review=True)['id']}/"
    values = BotForm(browser.post(review, {"sessions_as": "telegram"} | button, follow=True)).values
    assert (values["sessions_as"], "cards" in values) == (["telegram"], False)


def test_tick_all_stays_on_its_page(browser, review, monkeypatch):
    monkeypatch.setattr(imports, "PARTS_PER_PAGE", 2)
    assert "Page 2 of 2" in browser.post(f"{review}?page=2", {"every": "yes"}, follow=True).text


def test_late_tick_does_not_change_an_import_that_has_started(bot, browser, review, model):
    browser.post(review, {"take": [0, 1, 2], "consent": "on"})
    browser.post(review, {"shown": [0, 1, 2], "cards": "on"}, headers=HTMX)
    work()
    assert (bot.listed("imports")[0]["chats"], model.seen("cards")) == (3, [])


def test_proposed_split_is_paid_for_once_and_what_stays_follows_the_ticks(bot, browser, model):
    version = bot.change(system_prompt=PROMPT)["prompt_version"]
    model.next("split", {"rules": [{"title": "Refunds", "lines": [3, 4, 5]}]})
    address = browser.post(f"/bots/{bot.id}/prompts/split/").url
    assert [BotForm(browser.get(address)).values["part"] for _ in range(2)] == [["3-4-5"]] * 2
    for ticked in ([], ["3-4-5"]):
        left = browser.post(address, {"version": version, "part": ticked}, headers=HTMX).text
        assert ("receipt" in left) == (not ticked)
    assert (len(model.seen("split")), bot.listed("rules")) == (1, [])
    bot.change(system_prompt="Be brief.\n" + PROMPT)
    assert "part" not in BotForm(browser.get(address)).values
