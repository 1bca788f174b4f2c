"""Whom a broadcast reaches: its audience, its quiet hours and its cap."""

import html
import itertools
import re
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from apps.bots.access import user_access_of
from apps.bots.models import Bot, UserAccess
from apps.chats.audience import admits, is_admitted
from apps.chats.models import Chat
from apps.schedules.models import Timer
from apps.schedules.occurrences import skip_until
from apps.schedules.quiet_hours import end_of_quiet_hours
from tests.dashboard.forms import agree
from tests.fakes.telegram import DIRECT, Refuse
from tests.support import rows, work

DAILY = {"chat": None, "repeat": "daily", "time": "08:00"}
NIGHT = {"quiet_from": "22:00", "quiet_until": "08:00"}
FORM = {"to": "private", "kind": "text", "text": "Ping", "repeat": "daily", "time": "08:00", "test": "contains"}


@pytest.fixture
def coach(owner, clock):
    """Chat 1 is in Omsk and has been silent for ten days, chat 2 is in Tver, and nothing is known of chat 3."""
    clock.set("2037-03-23T06:00")
    bot = owner.bot(memory_prompt="City: <city>\nWeight: <number>")
    for chat in (1, 2, 3):
        write(bot, chat)
    bot.in_chat("PUT", "memory/", {"text": "City: Omsk\nWeight: 90"}, chat=1)
    bot.in_chat("PUT", "memory/", {"text": "City: Tver\nWeight: 60"}, chat=2)
    rows(Chat).filter(external_id="1").update(last_message_at=clock() - timedelta(days=10))
    bot.city, bot.weight = (field["id"] for field in bot.get("")["memory_fields"])
    return bot


def write(bot, chat, text="hi", **fields):
    """Intake goes by the database's clock, which the tests cannot move."""
    before = dict(rows(Chat).values_list("id", "last_seq"))
    said = bot.ask(text, chat=chat, **fields)
    written_in = [one.id for one in rows(Chat).all() if one.last_seq != before.get(one.id)]
    rows(Chat).filter(id__in=written_in).update(last_message_at=timezone.now())
    return said


def next_day(bot, clock):
    work()
    clock.forward(days=1)
    return [chat for chat, _ in bot.due()]


def counted(bot, query=""):
    found = bot.get(f"audience/?{query}")
    assert found["count"] == len(found["chats"])
    return sorted(int(chat["external_id"]) for chat in found["chats"])


def test_each_filter_reaches_the_chats_that_the_table_and_the_count_show(coach, owner, clock):
    coach.in_chat("PATCH", body={"paused": True}, chat=3)
    for audience, chats in [
        ({"silent_days": 7}, [1]),
        ({"field": coach.city, "value": "omsk"}, [1]),
        ({"field": coach.city, "test": "empty"}, [3]),
        ({"field": coach.weight, "test": "at_most", "value": "70"}, [2]),
        ({"silent_days": 7, "field": coach.city, "value": "Tver"}, []),
        ({"q": "tver"}, [2]),
        ({"state": "paused"}, [3]),
    ]:
        query = "&".join(f"{name}={value}" for name, value in audience.items())
        made = coach.schedule(chat=None, at=clock().isoformat(), audience=audience)
        table = [int(row["chat"]["external_id"]) for row in coach.get(f"table/?{query}")["results"]]
        assert ([chat for chat, _ in coach.due()], table, counted(coach, query)) == (chats, chats, chats)
        assert made["audience"].items() >= audience.items()


def test_audience_is_worked_out_for_each_occurrence(coach, clock):
    coach.schedule(**DAILY, audience={"field": coach.city, "value": "Omsk"})
    assert next_day(coach, clock) == [1]
    coach.in_chat("PUT", "memory/", {"text": "City: Tomsk"}, chat=3)
    coach.in_chat("PUT", "memory/", {"text": "City: Sochi"}, chat=1)
    assert next_day(coach, clock) == [3]


def test_bad_or_incomplete_audience_is_refused_by_name(coach, owner):
    for fields, name in [
        ({"audience": {}}, "audience"),
        ({"audience": []}, "audience"),
        ({"audience": "silent"}, "audience"),
        ({"audience": {"silent": 7}}, "audience"),
        ({"audience": {"silent_days": 0}}, "silent_days"),
        ({"audience": {"silent_days": None}}, "silent_days"),
        ({"audience": {"silent_days": "week"}}, "silent_days"),
        ({"audience": {"q": " "}}, "audience.q"),
        ({"audience": {"state": "left"}}, "audience.state"),
        ({"audience": {"silent_days": 7, "test": "empty"}}, "audience.field"),
        ({"audience": {"value": "Omsk"}}, "audience.field"),
        ({"audience": {"field": "City", "value": "Omsk"}}, "audience.field"),
        ({"audience": {"field": coach.city}}, "audience.value"),
        ({"audience": {"field": coach.city, "test": "equals", "value": "Omsk"}}, "`test`"),
        ({"audience": {"field": coach.city, "test": "filled", "value": "Omsk"}}, "audience.value"),
        ({"audience": {"field": coach.weight, "test": "at_least", "value": "heavy"}}, "audience.value"),
        ({"audience": {"silent_days": 7}, "chat_id": coach.chat()["id"]}, "audience"),
        (NIGHT | {"chat_id": coach.chat()["id"]}, "quiet_from"),
        ({"quiet_from": "22:00"}, "quiet_until"),
        ({"quiet_from": "22:00", "quiet_until": "22:00"}, "quiet_until"),
        (NIGHT | {"quiet_from": "22:00+03:00"}, "quiet_from"),
        ({"max_unanswered": -1}, "max_unanswered"),
    ]:
        body = {"chat_id": None, "text": "Ping", "repeat": "daily", "time": "08:00"} | fields
        response = owner.api("POST", f"bots/{coach.id}/schedules/", body)
        assert (response.status_code, name in str(response.json()["fields"])) == (400, True), fields
    assert coach.listed("schedules") == []


def test_edit_keeps_replaces_or_drops_the_audience(coach, owner, clock):
    path = f"schedules/{coach.schedule(**DAILY, audience={'silent_days': 7})['id']}/"
    assert owner.call("PATCH", path, {"text": "Hello"})["audience"] == {"silent_days": 7}
    assert owner.call("PATCH", path, owner.call("GET", path))["audience"] == {"silent_days": 7}
    assert owner.api("PATCH", path, {"audience": {}}).status_code == 400
    owner.call("PATCH", path, {"audience": {"q": "Tver"}})
    assert next_day(coach, clock) == [2]
    owner.call("PATCH", path, {"audience": None})
    assert next_day(coach, clock) == [1, 2, 3]


def test_unknown_key_beside_a_valid_filter_is_refused_by_name(coach, owner):
    path = f"schedules/{coach.schedule(**DAILY)['id']}/"
    new = {"chat_id": None, "text": "Ping", "repeat": "daily", "time": "08:00"}
    for method, to, rest in [("POST", f"bots/{coach.id}/schedules/", new), ("PATCH", path, owner.call("GET", path))]:
        for name in ("city", "channel", "sort", "private_only", "chat_id"):
            response = owner.api(method, to, rest | {"audience": {"silent_days": 7, name: "x"}})
            assert (response.status_code, [*response.json()["fields"]]) == (400, [f"audience.{name}"])


@pytest.mark.parametrize("when", [{"repeat": "interval", "minutes": 90}, {"at": "2037-03-24T09:00"}, DAILY])
def test_free_plan_pauses_by_the_whole_object_and_changes_nothing_else(coach, owner, when):
    path = f"schedules/{coach.schedule(**when | NIGHT | {'chat': None}, audience={'silent_days': 7})['id']}/"
    owner.set_plan("free")
    paused = owner.call("GET", path) | {"active": False}
    for change in ({"text": "Other"}, {"audience": None}):
        assert owner.api("PATCH", path, paused | change).json()["code"] == "plus_required"
    assert owner.call("PATCH", path, paused)["active"] is False
    assert owner.api("PATCH", path, paused | {"active": True}).json()["code"] == "plus_required"


def test_removed_field_matches_nobody_and_the_owner_is_told(coach, owner, clock):
    made = coach.schedule(**DAILY, audience={"field": coach.city, "test": "empty"})
    path, browser = f"schedules/{made['id']}/", owner.browser()
    coach.change(memory_prompt="Weight: <number>")
    assert (next_day(coach, clock), owner.call("GET", f"{path}audience/")["count"]) == ([], 0)
    assert (coach.listed("schedules")[0]["field_removed"], coach.problems()) == (True, ["audience_field_removed"])
    assert "its field was removed" in browser.get(f"/bots/{coach.id}/schedules/").text
    page = browser.get(f"/{path}").text
    assert ("Choose another field" in page, f'<option value="{coach.city}" selected>' in page) == (True, True)

    owner.call("PATCH", path, owner.call("GET", path) | {"text": "Hello"})
    assert browser.post(f"/{path}", FORM | {"field": coach.city, "test": "empty"}).status_code == 302
    assert next_day(coach, clock) == []
    owner.call("PATCH", path, {"audience": {"field": coach.weight, "test": "empty"}})
    assert (coach.problems(), next_day(coach, clock)) == ([], [3])


def test_count_leaves_out_those_who_would_not_get_it(coach, owner, clock):
    for chat in (4, 5):
        write(coach, chat)
    write(coach, -100, coach.mention, user=2)
    coach.talk("hi", session="web")
    write(coach, 1, "/reminders off")
    rows(Chat).filter(external_id="4").update(blocked=True)
    coach.in_chat("PATCH", body={"paused": True}, chat=5)
    assert (counted(coach), counted(coach, "private_only=true&is_prompt=true")) == ([-100, 2, 3, 5], [2, 3])
    coach.change(access="listed", allowed_user_ids=[1, 2])
    coach.schedule(**DAILY)
    assert counted(coach) == next_day(coach, clock) == [-100, 2]
    coach.change(telegram_token=None)
    assert counted(coach) == []


def test_admission_in_sql_agrees_with_admission_in_python(coach, owner, clock):
    viewer, ended = owner.colleague("viewer").member, clock() - timedelta(days=1)
    ways = [{}, {"invited": True}, {"member": owner.member}, {"member": viewer}]
    with owner.scope():
        bot, chats = Bot.objects.get(id=coach.id), Chat.objects.filter(external_id="1")
        for bot.access, bot.allowed_user_ids, way, end in itertools.product(
            Bot.Access.values, ([], [1]), ways, ({}, {"blocked": True}, {"expires_at": ended})
        ):
            UserAccess.objects.all().delete()
            if way or end:
                UserAccess.objects.create(
                    workspace=bot.workspace, bot=bot, channel="telegram", external_id="1", **way, **end
                )
            assert chats.filter(is_admitted(bot, "external_id")).exists() == admits(
                bot, user_access_of(bot, "telegram", "1")
            )


def test_broadcast_for_others_is_not_listed_in_a_chat(coach, clock):
    made = coach.schedule("Omsk only", **DAILY, audience={"q": "Omsk"})
    next_day(coach, clock)
    assert ["Omsk only" in write(coach, chat, "/reminders") for chat in (1, 2)] == [True, False]
    write(coach, 1, f"/reminders cancel {made['id'][:6]}")
    assert next_day(coach, clock) == []


def test_people_table_carries_its_filters_to_the_form(coach, owner, clock):
    browser, table = owner.browser(), f"/bots/{coach.id}/chats/"
    page = browser.get(f"{table}?silent_days=7&field={coach.city}&test=contains&value=Omsk&sort=name").text
    link = html.unescape(re.search(r'href="([^"]*)">Write to these people', page)[1])
    form = browser.get(link).text
    assert ("1 chat would get it now" in form, 'value="Omsk"' in form) == (True, True)
    assert "Write to these people" not in browser.get(f"{table}?state=left").text
    assert "Choose the field to test" in browser.get(f"/bots/{coach.id}/audience/?to=all&value=Omsk").text
    assert "Choose the field to test" in browser.post(link, FORM | {"value": "Omsk"}).text
    page = agree(browser, browser.post(link, FORM | {"silent_days": 7, "field": coach.city, "value": "Omsk"})).text
    assert ("silent for 7 days, City contains Omsk" in page, next_day(coach, clock)) == (True, [1])


def test_silent_person_is_nudged_three_times_and_again_once_they_have_written(coach, owner, clock):
    rows(Chat).exclude(external_id="1").update(opted_out=True)
    path = f"schedules/{coach.schedule(**DAILY, audience={'silent_days': 1})['id']}/"
    assert [next_day(coach, clock) for _ in range(4)] == [[1], [1], [1], []]
    owner.call("PATCH", path, {"time": "07:00"})
    assert (next_day(coach, clock), owner.call("GET", f"{path}audience/")["count"]) == ([], 0)
    write(coach, 1)
    assert [next_day(coach, clock) for _ in range(4)] == [[1], [1], [1], []]
    owner.call("PATCH", path, {"max_unanswered": 0})
    assert next_day(coach, clock) == [1]


def test_broadcast_without_a_silent_audience_has_no_cap_unless_it_is_given_one(coach, clock):
    coach.schedule(**DAILY, audience={"q": "Omsk"})
    coach.schedule(**DAILY, audience={"q": "Tver"}, max_unanswered=1)
    assert [next_day(coach, clock) for _ in range(4)] == [[1, 2], [1], [1], [1]]


def test_nudge_that_was_never_seen_does_not_count(coach, model, clock):
    coach.schedule(**DAILY, is_prompt=True, audience={"q": "Omsk"}, max_unanswered=1)
    model.next("reply", "[nothing]")
    assert next_day(coach, clock) == []
    coach.account.script["sendMessage"].append(Refuse(403, "Forbidden: bot was blocked by the user"))
    assert next_day(coach, clock) == []
    rows(Chat).update(blocked=False)
    assert [next_day(coach, clock) for _ in range(2)] == [[1], []]


def test_broadcast_waits_out_each_chats_own_quiet_hours(coach, owner, clock):
    write(coach, 2, "/timezone Tokyo")
    write(coach, 3, "/timezone Tokyo")
    made = coach.schedule("News", chat=None, at="2037-03-23T15:00", **NIGHT)
    coach.schedule("Own", chat=2, at="2037-03-23T15:00")
    clock.set("2037-03-23T15:01")
    assert coach.due() == [(1, "News"), (2, "Own")]
    assert owner.call("GET", f"schedules/{made['id']}/")["next_at"] == "2037-03-23T23:00:00Z"
    write(coach, 3, "/timezone Berlin")
    assert coach.due() == [(3, "News")]
    clock.set("2037-03-23T22:59")
    assert coach.due() == []
    clock.set("2037-03-23T23:00")
    assert (coach.due(), coach.due()) == ([(2, "News")], [])


def test_repeats_that_fall_into_quiet_hours_come_once_or_when_those_are_lifted(coach, owner, clock):
    clock.set("2037-03-23T21:30")
    made = coach.schedule(chat=None, repeat="interval", minutes=120, audience={"q": "Omsk"}, **NIGHT)
    sent = []
    for now in ("23T23:31", "24T03:31", "24T08:00", "24T08:30", "24T09:31", "24T23:31"):
        clock.set(f"2037-03-{now}")
        sent.append(len(coach.due()))
    owner.call("PATCH", f"schedules/{made['id']}/", {"quiet_from": None, "quiet_until": None})
    assert (sent, len(coach.due())) == ([0, 0, 1, 0, 1, 0], 1)


def test_restored_copy_does_not_repeat_what_was_held_in_its_backup(coach, owner, clock):
    coach.schedule(chat=None, at="2037-03-23T06:30", **NIGHT)
    clock.forward(hours=1)
    assert coach.due() == []
    clock.forward(hours=2)
    with owner.scope(), transaction.atomic():
        skip_until(clock())
    assert coach.due() == []


@pytest.mark.parametrize(
    ("start", "end", "now", "until"),
    [
        (13, 15, "06-01T12:59+02:00", None),
        (13, 15, "06-01T13:00+02:00", "06-01T15:00+02:00"),
        (22, 0, "06-01T23:00+02:00", "06-02T00:00+02:00"),
        (0, 8, "06-01T08:00+02:00", None),
        (22, 8, "03-28T23:00+01:00", "03-29T08:00+02:00"),
        (22, 2.5, "03-29T01:00+01:00", "03-29T03:30+02:00"),
        (22, 2.5, "10-25T02:10+01:00", "10-25T02:30+01:00"),
    ],
)
def test_quiet_hours_end_by_the_local_clock(start, end, now, until):
    start, end = (time(int(hour), int(hour % 1 * 60)) for hour in (start, end))
    now, until = (one and datetime.fromisoformat(f"2037-{one}") for one in (now, until))
    assert end_of_quiet_hours(start, end, now, ZoneInfo("Europe/Berlin")) == until


def test_broadcast_moves_from_a_channels_direct_messages_to_the_private_chat(bot, clock):
    bot.ask("hi", chat=DIRECT, user=5)
    bot.schedule(**DAILY)
    assert next_day(bot, clock) == [DIRECT]
    bot.ask("hi", chat=5)
    rows(Chat).filter(account="").update(created_at=clock())
    assert next_day(bot, clock) == [5]


@pytest.mark.parametrize("command", ["/reminders off", "/reminders cancel all"])
def test_opt_out_in_direct_messages_holds_in_a_later_private_chat(bot, clock, command):
    bot.ask("hi", chat=DIRECT, user=5)
    bot.schedule(**DAILY)
    work()
    bot.ask(command, chat=DIRECT, user=5)
    bot.ask("hi", chat=5)
    assert next_day(bot, clock) == []
    bot.ask("/reminders on", chat=5)
    assert next_day(bot, clock) == [5]


def test_person_who_writes_to_the_channel_is_not_silent(coach, clock):
    write(coach, DIRECT, user=1)
    assert counted(coach, "silent_days=7") == []


def test_upgrade_moves_stored_broadcasts_to_the_private_chat(bot, clock):
    bot.ask("hi", chat=DIRECT, user=5)
    bot.ask("hi", chat=5)
    clock.forward(days=1)
    bot.schedule(**DAILY)
    work()
    rows(Timer).update(chat=rows(Chat).exclude(account="").get())
    call_command("migrate", "schedules", "0001", verbosity=0)
    call_command("migrate", verbosity=0)
    assert [next_day(bot, clock) for _ in range(4)] == [[5]] * 4
