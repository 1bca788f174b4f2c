"""Taking access away, limits of links, end dates, and editors who go."""

import pytest
from django.core.management import call_command

from apps.bots.models import Bot
from tests.dashboard.test_pages import BotForm
from tests.support import at_once, rows, work
from tests.telegram.test_access import admin_start, start_of
from tests.waiting import eventually


@pytest.fixture
def closed(bot):
    bot.change(access="listed")
    return bot


def link_of(bot, member=None, **limits):
    return (member or bot.owner).call("POST", f"bots/{bot.id}/invite-links/", {"name": "Class", **limits})


def standing(bot, user):
    (found,) = [one for one in bot.listed("standings") if one["external_id"] == str(user)]
    return found


def revise(bot, user, **changes):
    return bot.owner.api("PATCH", f"standings/{standing(bot, user)['id']}/", changes)


def gets_in(bot, user):
    return "re: knock" in bot.ask("knock", chat=user)


def is_told(bot, user, words):
    eventually(lambda: any(words in text for text in bot.account.texts(user)))


WAYS_IN = {
    "link": lambda bot, link: bot.ask(start_of(link)),
    "list": lambda bot, link: bot.change(allowed_user_ids=[1]),
    "admin": lambda bot, link: bot.make_admin(1),
}
WAYS_BACK = {
    "button": lambda bot: revise(bot, 1, invited=True),
    "list": lambda bot: bot.change(allowed_user_ids=[1]),
    "new link": lambda bot: bot.ask(start_of(link_of(bot))),
    "admin link": lambda bot: bot.make_admin(1),
}


@pytest.mark.parametrize("ways", [["link"], ["list"], ["admin"], [*WAYS_IN]], ids="+".join)
def test_access_that_is_taken_away_stays_away(closed, owner, ways):
    used, other = link_of(closed), link_of(closed)
    for way in ways:
        WAYS_IN[way](closed, used)
    assert gets_in(closed, 1)
    assert "Take away access" in owner.browser().get(f"/bots/{closed.id}/access/").text
    owner.browser().post(f"/standings/{standing(closed, 1)['id']}/", {"end": "invited"})
    for link in (used, other):
        closed.ask(start_of(link))
    owner.call("POST", f"bots/{closed.id}/standings/")
    assert (gets_in(closed, 1), closed.get("")["allowed_user_ids"]) == (False, [])
    is_told(closed, 1, "Your access to this bot has ended")
    closed.change(access="everyone")
    assert (gets_in(closed, 1), "erased" in closed.ask("/forget all"), gets_in(closed, 1)) == (False, True, False)


@pytest.mark.parametrize("way", WAYS_BACK)
def test_owner_can_let_a_person_in_again(closed, way):
    closed.change(allowed_user_ids=[1])
    assert revise(closed, 1, invited=False).json()["ended"]
    WAYS_BACK[way](closed)
    assert gets_in(closed, 1)


def test_lifting_a_block_with_every_field_sent_back_shuts_nobody_out(bot, owner):
    owner.call("POST", f"bots/{bot.id}/blocks/", {"channel": "telegram", "external_id": "1"})
    revise(bot, 1, admin=False, invited=False, blocked=False, expires_at=None)
    assert gets_in(bot, 1)


def test_link_lets_in_no_more_than_its_number_even_at_once(closed):
    closed.make_admin(9)
    start = start_of(link_of(closed, max_uses=2))
    closed.ask(start, chat=9)
    at_once(lambda user: closed.write(start, chat=user), range(1, 7))
    work()
    invited = [int(one["external_id"]) for one in closed.listed("standings") if one["invited"]]
    assert (len(invited), closed.listed("invite-links")[0]["uses"], 9 in invited) == (2, 2, False)
    assert "has been used" not in closed.ask(start, chat=invited[0])
    is_told(closed, min({*range(1, 7)} - {*invited}), "has been used")


def test_link_works_to_the_end_of_its_last_day_in_the_bots_zone(closed, owner, clock):
    clock.set("2030-05-01T00:00")
    closed.change(time_zone="Asia/Tokyo")
    form = {"name": "Class", "max_uses": "5", "expires_at": "2030-05-17"}
    page = owner.browser().post(f"/bots/{closed.id}/access/invite-links/", form, follow=True).text
    assert all(words in page for words in ("joined: 0 of 5", "until 17 May, 23:59"))
    (link,) = closed.listed("invite-links")
    assert link["expires_at"] == link_of(closed, expires_at="2030-05-18T00:00")["expires_at"] == "2030-05-17T15:00:00Z"
    for user, moment in ((1, "2030-05-17T14:58"), (2, "2030-05-17T15:00")):
        clock.set(moment)
        closed.ask(start_of(link), chat=user)
    assert (gets_in(closed, 1), gets_in(closed, 2)) == (True, False)
    is_told(closed, 2, "has expired")


def test_wrong_limits_are_refused_by_name(closed, owner):
    wrong = [("max_uses", value) for value in (0, "many", 10**12)]
    wrong += [("expires_at", value) for value in ("2020-01-01", "9999-12-31", "0001-01-01T00:00+05:00", "soon", 5)]
    for name, value in wrong:
        refused = owner.api("POST", f"bots/{closed.id}/invite-links/", {"name": "Class", name: value})
        assert (refused.status_code, list(refused.json()["fields"])) == (400, [name])
    closed.make_admin(1)
    assert "Unlink" in revise(closed, 1, expires_at="2099-01-01").json()["detail"]


@pytest.mark.parametrize("way", ["link", "list"])
def test_access_and_schedules_stop_after_a_persons_last_day(closed, owner, clock, way):
    clock.set("2030-05-17T00:00")
    closed.change(time_zone="Asia/Tokyo")
    WAYS_IN[way](closed, link := link_of(closed))
    assert gets_in(closed, 1)
    key = standing(closed, 1)["id"]
    owner.browser().post(f"/standings/{key}/", {f"{key}-expires_at": "2030-05-17"})
    closed.schedule("To all", None, repeat="daily", time="20:00")
    closed.schedule("To one", repeat="daily", time="20:00")
    closed.ask(start_of(link))
    closed.due()
    clock.set("2030-05-17T11:01")
    assert [text for _chat, text in closed.due()] == ["To all", "To one"]
    clock.set("2030-05-18T11:01")
    assert closed.due() == []
    closed.ask(start_of(link))
    assert not gets_in(closed, 1)
    is_told(closed, 1, "Your access to this bot has ended")
    assert "access ended on 17 May" in owner.browser().get(f"/bots/{closed.id}/access/").text
    revise(closed, 1, expires_at="2030-06-01")
    assert gets_in(closed, 1)


def test_stale_end_date_does_not_undo_taking_access_away(closed, owner):
    closed.change(allowed_user_ids=[1])
    key = revise(closed, 1, expires_at="2099-01-01").json()["id"]
    stale = BotForm(owner.browser().get(f"/bots/{closed.id}/access/")).values
    del stale["end"]  # It belongs to a button's form.
    revise(closed, 1, invited=False)
    owner.browser().post(f"/standings/{key}/", stale)
    assert "Meanwhile" in owner.browser().post(f"/standings/{key}/", stale | {f"{key}-expires_at": ""}).text
    assert standing(closed, 1)["ended"]


def test_working_link_to_an_admin_only_bot_is_not_called_dead(bot):
    bot.change(access="admins")
    bot.ask(start_of(link_of(bot)))
    is_told(bot, 1, "This bot is private.")


GOING = {
    "removed": lambda owner, editor: owner.call("DELETE", f"members/{editor.member.id}/"),
    "left": lambda owner, editor: editor.call("DELETE", f"members/{editor.member.id}/"),
    "viewer": lambda owner, editor: owner.call("PATCH", f"members/{editor.member.id}/", {"role": "viewer"}),
}


@pytest.mark.parametrize("how", GOING)
def test_former_editor_keeps_no_link_and_no_account(closed, owner, stranger, how):
    editor, second, foreign = owner.colleague("editor"), owner.bot(access="listed"), stranger.bot(access="listed")
    theirs, owners, untouched = link_of(closed, editor), link_of(closed, max_uses=9), link_of(foreign)
    closed.ask(start_of(owners), chat=1)
    closed.ask(admin_start(closed, editor), chat=1)
    closed.ask(start_of(owners), chat=2)
    second.change(allowed_user_ids=[1, 2])
    unused = admin_start(closed, editor)
    assert "old addresses stop working" in owner.browser().get(owner.address("members")).text

    GOING[how](owner, editor)
    for start in (start_of(theirs), start_of(owners), unused):
        closed.ask(start, chat=3)
    assert [gets_in(closed, user) for user in (1, 2, 3)] == [False, True, False]
    assert (second.get("")["allowed_user_ids"], closed.problems()) == ([2], ["links_replaced"])
    assert foreign.listed("invite-links")[0]["url"] == untouched["url"]
    renewed = closed.listed("invite-links")[1]
    closed.ask(start_of(renewed), chat=4)
    assert (renewed["uses"], renewed["max_uses"], gets_in(closed, 4)) == (2, 9, True)


@pytest.mark.parametrize("keep", ["yes", "no"])
def test_people_whom_a_former_editor_let_in_come_up_for_review(closed, owner, keep):
    editor, browser = owner.colleague("editor"), owner.browser()
    closed.change(allowed_user_ids=[1])
    editor.call("PATCH", f"bots/{closed.id}/", {"allowed_user_ids": [1, 2]})
    closed.ask(start_of(link_of(closed, editor)), chat=3)
    GOING["removed"](owner, editor)
    assert [standing(closed, user)["needs_review"] for user in (1, 2, 3)] == [False, True, True]
    assert "access_to_review" in closed.problems()
    assert "no longer an editor: 2" in browser.get(f"/bots/{closed.id}/access/").text
    assert (
        "no longer an editor" not in browser.post(f"/bots/{closed.id}/access/review/", {"keep": keep}, follow=True).text
    )
    assert [gets_in(closed, user) for user in (1, 2, 3)] == [True, keep == "yes", keep == "yes"]


def test_links_stay_when_a_viewer_goes_or_an_owner_becomes_an_editor(closed, owner):
    link, other = link_of(closed), owner.colleague("owner", "other@example.com")
    GOING["removed"](owner, owner.colleague("viewer"))
    owner.call("PATCH", f"members/{other.member.id}/", {"role": "editor"})
    assert closed.listed("invite-links")[0]["url"] == link["url"]


def test_links_lists_and_removals_from_before_the_upgrade_hold(closed, owner):
    editor, link = owner.colleague("editor"), link_of(closed)
    for user in (1, 2):
        closed.ask(start_of(link), chat=user)
    revise(closed, 2, invited=False)
    rows(Bot).update(allowed_user_ids=[3])
    try:
        call_command("migrate", "bots", "0011", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)

    for user in (2, 4):
        closed.ask(start_of(link), chat=user)
    assert [gets_in(closed, user) for user in (1, 2, 3, 4)] == [True, False, True, True]
    revise(closed, 3, invited=False)
    GOING["removed"](owner, editor)
    closed.ask(start_of(link), chat=5)
    assert (gets_in(closed, 3), gets_in(closed, 5)) == (False, False)
