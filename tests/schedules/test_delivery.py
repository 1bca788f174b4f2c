from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.schedules import dispatch, timers, wording
from apps.schedules.models import Timer
from apps.schedules.occurrences import fire
from apps.telegram import rate_limits
from tests.fakes.provider import Fail, use
from tests.fakes.telegram import Refuse
from tests.support import at_once, reads_pairs, routine, rows, work
from tests.waiting import eventually

DAILY = {"repeat": "daily", "time": "08:00"}


@pytest.fixture
def met(bot, clock):
    """A bot without tools, one chat, and a Monday morning."""
    bot.ask("hi")
    clock.set("2037-03-23T06:00")
    return bot


def set_membership(bot, status, chat=1):
    change = {"chat": {"id": chat, "type": "private"}, "new_chat_member": {"status": status}}
    bot.deliver({"update_id": bot.account.update()["update_id"], "my_chat_member": change})


def test_one_off_is_sent_once_as_typed_and_joins_the_dialog(met, model, clock):
    made = met.schedule("*Take* <b>pills</b>", at="2037-03-23T10:00+03:00")
    assert (made["at"], made["next_at"], met.due()) == ("2037-03-23T07:00:00Z", "2037-03-23T07:00:00Z", [])
    clock.forward(hours=1)
    assert (met.due(), met.due()) == ([(1, "*Take* <b>pills</b>")], [])
    assert [(one["sent"], one["next_at"]) for one in met.listed("schedules")] == [(1, None)]
    met.ask("which ones?")
    assert model.seen("reply")[-1].said[-2]["content"].endswith("*Take* <b>pills</b>")


def test_prompt_runs_with_the_chats_memory_and_teaches_it_nothing(met, model, clock):
    model.always("memory", reads_pairs)
    met.ask("Name=Rex")
    met.schedule("Remember: Food=gravel", is_prompt=True, **DAILY)
    clock.forward(hours=2)
    model.next("reply", "How is **Rex**?")
    assert met.due() == [(1, "How is Rex?")]
    call = model.seen("reply")[-1]
    assert ("Name: Rex" in call.system, call.last) == (True, "[scheduled] Remember: Food=gravel")
    met.ask("fine")
    assert "gravel" not in str([met.memory(), met.messages(), met.search("gravel"), model.seen("memory")[-1].text])
    assert not model.seen("rule")
    assert sum(day["messages"] for day in met.get("activity/?days=366")["results"]) <= 3


def test_daily_follows_the_chats_zone_across_daylight_saving(met, clock):
    met.ask("/timezone Berlin")
    met.schedule(**DAILY)
    sent = []
    clock.set("2037-03-27T07:30")
    met.due()
    for _ in range(3 * 24):
        clock.forward(hours=1)
        sent += [f"{clock():%d %H}" for _ in met.due()]
    assert sent == ["28 07", "29 06", "30 06"]


def test_new_zone_moves_timers_and_repeats_no_day(met, clock):
    met.ask("hi", chat=2)
    met.schedule(chat=None, **DAILY)
    clock.forward(hours=2)
    assert len(met.due()) == 2
    met.ask("/timezone New York")
    met.change(time_zone="Asia/Tokyo")
    work()
    due = {timer.chat.external_id: f"{timer.due_at:%d %H:%M}" for timer in rows(Timer).select_related("chat")}
    assert due == {"1": "24 12:00", "2": "23 23:00"}


def test_occurrence_whose_time_has_passed_in_the_new_zone_is_late_rather_than_lost(met):
    met.schedule("Rent", repeat="monthly", day=23, time="08:00")
    met.ask("/timezone Moscow")
    assert (met.due(), met.listed("schedules")[0]["next_at"]) == ([(1, "Rent")], "2037-04-23T05:00:00Z")


def test_daily_one_that_is_long_past_in_the_new_zone_waits_for_the_next_day(met):
    met.schedule(chat=None, **DAILY)
    work()
    met.ask("/timezone Tokyo")
    assert (met.due(), met.listed("schedules")[0]["next_at"]) == ([], "2037-03-23T23:00:00Z")


def test_no_more_is_started_than_the_workers_finish_and_prompts_hold_up_no_text(met, clock, monkeypatch):
    for chat in range(2, 5):
        met.ask("hi", chat=chat)
    met.schedule("Prompt", chat=None, is_prompt=True, **DAILY)
    met.schedule("Fixed", **DAILY)
    work()
    clock.forward(hours=2)
    lane = dispatch.Lane(prompts=True, each_bot=2, most_busy=9, most_unfinished=2)
    monkeypatch.setattr(dispatch, "prompts", lane)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(routine, "schedules.dispatch.start_prompts")
        eventually(lambda: len(lane.started) == 2)
        routine("schedules.dispatch.start_texts")
        stored = sorted(rows(Message).exclude(scheduled=None).values_list("text", flat=True))
        eventually(lambda: work() or running.done())
    met.due()
    assert stored == ["Fixed", "Prompt", "Prompt"]
    assert sum("Prompt" in sent["text"] for sent in met.account.sent) == 4


@pytest.mark.crashes
def test_timer_that_crashes_holds_up_no_other(met, clock, monkeypatch):
    met.schedule("Broken", chat=None, **DAILY)
    met.schedule("Sound", **DAILY)
    monkeypatch.setattr(wording, "opt_out_label", lambda _: 1 / 0)
    clock.forward(hours=2)
    assert met.due() == [(1, "Sound")]


def test_closed_bot_stops_a_strangers_group_from_getting_anything(met, model, clock):
    met.change(tools=["reminders"])
    met.make_admin(1)
    model.next("reply", use("set_reminder", text="Task", kind="task", repeat="interval", minutes=60))
    met.ask(f"{met.mention} every hour", chat=-5, user=2)
    met.ask("hi", chat=-6, user=1)
    met.change(access="admins")
    met.schedule("Staff news", chat=None, **DAILY)
    clock.forward(hours=2)
    assert met.due() == [(-6, "Staff news"), (1, "Staff news")]


@pytest.mark.parametrize(("how", "calls"), [("disconnected", 0), ("revoked", 1)])
def test_prompt_costs_nothing_while_it_cannot_be_delivered(met, model, telegram, clock, how, calls):
    met.schedule(is_prompt=True, **DAILY)
    met.change(telegram_token="") if how == "disconnected" else telegram.accounts.clear()
    for _ in range(3):
        clock.forward(days=1)
        met.due()
    assert len(model.seen("reply")) == 1 + calls


def test_broadcast_that_is_widened_to_groups_reaches_them(met, owner, clock):
    met.ask("hi", chat=-5)
    made = met.schedule(chat=None, private_only=True, at="2037-03-23T07:00")
    work()
    owner.call("PATCH", f"schedules/{made['id']}/", {"private_only": False})
    clock.forward(hours=2)
    assert met.due() == [(-5, "Ping"), (1, "Ping")]


def test_any_topic_opts_its_forum_out(met, clock):
    met.account.admins.add(5)
    for topic, text in ((7, "hi"), (8, "/reminders off")):
        met.ask(text, chat=-5, message_thread_id=topic, is_topic_message=True)
    met.schedule(chat=None, **DAILY)
    clock.forward(hours=2)
    assert met.due() == [(1, "Ping")]


def test_after_downtime_a_one_off_is_late_and_a_recurring_one_comes_once(met, clock):
    met.schedule("Once", at="2037-03-23T09:00")
    met.schedule("Daily", **DAILY)
    met.schedule("Often", repeat="interval", minutes=60)
    met.schedule("Imminent", repeat="daily", time="12:40")
    clock.set("2037-04-02T12:30")
    assert ([text for _, text in met.due()], met.due()) == (["Daily", "Often", "Once"], [])
    clock.forward(minutes=11)
    assert met.due() == [(1, "Imminent")]


@pytest.mark.parametrize("is_prompt", [False, True])
def test_occurrences_do_not_pile_up_while_no_worker_answers(met, clock, is_prompt):
    met.schedule(repeat="interval", minutes=15, is_prompt=is_prompt)
    for _ in range(4):
        clock.forward(minutes=15)
        routine(f"schedules.dispatch.start_{'prompts' if is_prompt else 'texts'}")
    assert len(met.due()) == 1


def test_schedulers_that_race_deliver_each_occurrence_once(met, owner, clock):
    for chat in range(2, 9):
        met.ask("hi", chat=chat)
    met.schedule(chat=None, **DAILY)
    work()
    clock.forward(hours=2)
    due = list(rows(Timer).values_list("id", "chat"))

    def scheduler(_):
        with owner.scope():
            return sum(len(fire(Bot.objects.get(), dict(due[n : n + 2]), allowed=True)[1]) for n in range(8))

    assert sum(at_once(scheduler, range(6))) == 8
    assert met.due() == [(chat, "Ping") for chat in range(1, 9)]


@pytest.mark.parametrize("how", ["update", "refusal"])
def test_schedules_pause_while_the_user_has_blocked_the_bot(met, clock, how):
    met.schedule("Daily", **DAILY)
    met.schedule("Once", at="2037-03-24T09:00")
    if how == "update":
        set_membership(met, "kicked")
    else:
        met.account.script["sendMessage"].append(Refuse(403, "Forbidden: bot was blocked by the user"))
    clock.forward(hours=2)
    met.due()
    tries = len(met.account.called("sendMessage"))
    clock.forward(days=2, minutes=1)
    met.due()
    assert len(met.account.called("sendMessage")) == tries
    set_membership(met, "member")
    clock.forward(hours=1)
    assert met.due() == [(1, "Once")]
    clock.forward(hours=23)
    assert met.due() == [(1, "Daily")]


@pytest.mark.parametrize(("is_prompt", "text"), [(False, "Once"), (True, "re: [scheduled] Once")])
def test_one_off_whose_send_learns_of_a_block_waits_and_is_not_written_again(met, model, clock, is_prompt, text):
    def counts():
        return [(one["sent"], one["failed"]) for one in met.listed("schedules")]

    met.schedule("Once", is_prompt=is_prompt, at="2037-03-23T07:00")
    met.account.script["sendMessage"].append(Refuse(403, "Forbidden: bot was blocked by the user"))
    clock.set("2037-03-23T07:01")
    assert (met.due(), counts()) == ([], [(0, 1)])
    clock.forward(days=2)
    assert met.due() == []
    set_membership(met, "member")
    clock.forward(hours=1)
    assert (met.due(), counts(), len(model.seen("reply"))) == ([(1, text)], [(1, 0)], 1 + is_prompt)
    clock.forward(hours=2)
    assert met.due() == []


def test_one_off_that_telegram_will_never_take_is_not_tried_again(met, clock):
    met.schedule("Once", at="2037-03-23T07:00")
    met.account.script["sendMessage"].append(Refuse(400, "Bad Request: TOPIC_CLOSED"))
    for _ in range(2):
        clock.forward(hours=2)
        assert met.due() == []
    assert [(one["failed"], one["next_at"]) for one in met.listed("schedules")] == [(1, None)]


def test_broadcast_reaches_each_telegram_reader_once(met, owner, clock, monkeypatch):
    monkeypatch.setattr(timers, "AT_ONCE", 2)
    for topic in (7, 8):
        met.ask("hi", chat=-5, message_thread_id=topic, is_topic_message=True)
    for chat in (2, 3):
        met.ask("hi", chat=chat)
    met.talk("hi")
    owner.call("POST", f"bots/{met.id}/blocks/", {"channel": "telegram", "external_id": "3"})
    owner.bot().ask("hi")
    met.schedule("All", chat=None, at="2037-03-23T07:00")
    met.schedule("Private", chat=None, private_only=True, **DAILY)
    clock.forward(hours=2)
    assert met.due() == [(-5, "All"), (1, "All"), (1, "Private"), (2, "All"), (2, "Private")]
    assert [one["sent"] for one in met.listed("schedules")] == [3, 2]

    met.ask("hi", chat=4)
    rows(Chat).filter(external_id="4").update(created_at=clock())
    assert met.due() == []
    clock.forward(days=1)
    assert met.due() == [(1, "Private"), (2, "Private"), (4, "Private")]


def test_user_opts_out_of_one_broadcast_or_all_and_keeps_their_own_reminders(met, owner, clock):
    news = met.schedule("All", chat=None, title="News", **DAILY)
    met.schedule("Mine", **DAILY)
    met.schedule("Surprise", chat=None, at="2037-03-25T07:00")
    clock.forward(hours=2)
    met.due()
    assert "Cancelled: News" in met.press("Stop messages like this")
    met.schedule("Tips", chat=None, **DAILY)
    owner.call("PATCH", f"schedules/{news['id']}/", {"time": "07:30"})
    work()
    listing = met.ask("/reminders")
    assert [words in listing for words in ("Every day at 08:00 — Tips", "News", "Surprise")] == [True, False, False]

    def next_day():
        clock.forward(days=1)
        return [text for _, text in met.due()]

    assert (next_day(), met.listed("schedules")[0]["cancelled"]) == (["Mine", "Tips"], 1)
    said = met.ask("/reminders off")
    assert "unsubscribed" in said
    assert said.endswith("That includes: Tips")
    assert (next_day(), met.chat()["opted_out"]) == (["Mine"], True)
    met.ask("/reminders on")
    assert next_day() == ["All", "Mine", "Tips"]


def test_late_prompt_is_told_when_its_latest_occurrence_was_due(met, model, clock):
    met.schedule("Plan", is_prompt=True, **DAILY)
    clock.set("2037-03-26T12:00")
    assert met.due() == [(1, "re: [scheduled] Plan\n\nThis was due on 26 March, 08:00.")]


def test_broadcast_keeps_to_its_share_of_telegrams_limit_and_waits_as_told(met, clock, monkeypatch):
    for chat in range(2, 6):
        met.ask("hi", chat=chat)
    monkeypatch.setattr(rate_limits, "SCHEDULED_PER_BOT", rate_limits.Limit(2, 0.3))
    met.account.script["sendMessage"].append(Refuse(429, parameters={"retry_after": 5}))
    met.schedule(chat=None, **DAILY)
    clock.forward(hours=2)
    assert len(met.due()) == 4
    work(retries=1)
    times = [call["at"] for call in met.account.called("sendMessage") if call["text"] == "Ping"]
    assert (len(times), times[4] - times[0] > 0.5) == (6, True)


def test_past_a_limit_fixed_texts_go_on_and_a_broadcast_stays_silent(met, settings, clock):
    settings.PLUS_REPLIES_PER_MONTH = 0
    met.schedule("Fixed", **DAILY)
    met.schedule("Prompt", chat=None, is_prompt=True, **DAILY)
    clock.forward(hours=2)
    assert met.due() == [(1, "Fixed")]
    assert [(one["sent"], one["failed"]) for one in met.listed("schedules")] == [(1, 0), (0, 1)]


def test_prompt_that_fails_is_reported_and_never_carried_out_later(met, owner, model, clock):
    met.schedule("Own prompt", is_prompt=True, **DAILY)
    met.schedule("Common prompt", chat=None, is_prompt=True, **DAILY)
    model.next("reply", Fail(401), Fail(401))
    clock.forward(hours=2)
    assert ["could not prepare" in text for _, text in met.due()] == [True]
    assert (met.problems(), met.ask("hello")) == (["model_key"], "re: hello")
    assert [(one["sent"], one["failed"]) for one in met.listed("schedules")] == [(0, 1), (0, 1)]
    assert owner.browser().get(f"/bots/{met.id}/schedules/").text.count("Not delivered: 1") == 2
    assert "Not delivered" in owner.browser().get(f"/schedules/{met.listed('schedules')[0]['id']}/").text


def test_downgrade_stops_schedules_and_deletes_nothing(met, owner, clock):
    made = met.schedule("Once", at="2037-03-23T09:00")
    owner.set_plan("free")
    clock.forward(hours=4)
    assert (met.due(), "not sent for now" in met.ask("/reminders")) == ([], True)
    assert owner.api("PATCH", f"schedules/{made['id']}/", {"text": "x"}).json()["code"] == "plus_required"
    owner.set_plan("plus")
    clock.forward(hours=1)
    assert met.due() == [(1, "Once")]


def test_in_a_chat_that_is_taken_over_only_fixed_texts_go(met, clock):
    met.schedule("Fixed", **DAILY)
    met.schedule("Prompt", is_prompt=True, **DAILY)
    met.in_chat("PATCH", body={"paused": True})
    clock.forward(hours=2)
    assert met.due() == [(1, "Fixed")]


def test_schedule_is_edited_paused_and_deleted(met, owner, clock):
    met.ask("hi", chat=2)
    path = f"schedules/{met.schedule(chat=None, **DAILY)['id']}/"
    owner.call("PATCH", path, {"repeat": "weekly", "weekdays": ["fri", "tue"], "text": "Weekly"})
    work()
    assert owner.call("GET", path)["next_at"] == "2037-03-24T08:00:00Z"
    owner.call("PATCH", path, {"active": False})
    clock.forward(days=2)
    owner.call("PATCH", path, {"active": True})
    assert met.due() == []
    clock.forward(days=3)
    assert met.due() == [(1, "Weekly"), (2, "Weekly")]
    owner.call("DELETE", path)
    assert not rows(Timer).exists()


def test_one_off_that_is_paused_and_resumed_sends_no_second_copy(met, owner, clock):
    path = f"schedules/{met.schedule(chat=None, at='2037-03-23T07:00')['id']}/"
    clock.forward(hours=2)
    assert len(met.due()) == 1
    for change in ({"active": False}, {"active": True}, {"text": "Corrected"}):
        owner.call("PATCH", path, change)
    assert met.due() == []


def test_group_keeps_its_schedules_when_it_becomes_a_supergroup(met, clock):
    for chat in (-5, -1005):
        met.ask("hi", chat=chat)
        met.schedule(f"For {chat}", chat=chat, **DAILY)
    met.schedule("All", chat=None, **DAILY)
    work()
    met.ask(chat=-5, migrate_to_chat_id=-1005)
    clock.forward(hours=2)
    assert met.due() == [(-1005, "All"), (-1005, "For -1005"), (-1005, "For -5"), (1, "All")]


def test_dialog_of_mostly_reminders_is_still_summarised(met, model, clock):
    met.schedule(repeat="interval", minutes=15)
    for _ in range(50):
        clock.forward(minutes=15)
        met.due()
    met.ask("enough")
    assert "Bot: Ping" in model.seen("summary")[0].last


def test_daily_memory_follows_the_chats_zone(keeper, clock):
    keeper.change(daily_fields=["Food"])
    clock.set("2037-03-23T20:00")
    keeper.ask("hi")
    assert keeper.in_chat("PATCH", body={"time_zone": "Asia/Tokyo"})["time_zone"] == "Asia/Tokyo"
    keeper.ask("Food=fish", date=int(clock().timestamp()))
    assert keeper.entry("Food")["day"] == "2037-03-24"
    assert keeper.owner.api("PATCH", f"chats/{keeper.chat()['id']}/", {"time_zone": "Mars"}).status_code == 400


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"at": "2037-02-30T09:00"}, "at", "no such date"),
        ({"at": "2037-04-01T25:00"}, "at", "no such date"),
        ({"at": "2037-03-29T02:30"}, "at", "clocks go forward"),
        ({"at": "2037-03-22T09:00Z"}, "at", "already passed"),
        ({"at": "9999-12-31T23:59-12:00"}, "at", "within 10 years"),
        ({"at": "2037-04-01"}, "at", "a date and a time"),
        ({"at": 5}, "at", "a date and a time"),
        ({}, "at", "Give the date"),
        ({"repeat": "interval", "minutes": 14}, "minutes", "every 15 minutes"),
        ({"repeat": "interval", "minutes": 10**30}, "minutes", "a year at most"),
        ({"repeat": "weekly", "time": "08:00"}, "weekdays", "at least one"),
        ({"repeat": "monthly", "time": "08:00", "day": 32}, "day", "1 to 31"),
        ({"repeat": "yearly", "time": "08:00", "day": 1, "month": 13}, "month", "1 to 12"),
        ({"repeat": "yearly", "time": "08:00", "day": 31, "month": 4}, "day", "no such day"),
        ({"repeat": "daily", "time": "24:30"}, "time", "format"),
        ({"repeat": "daily", "time": "08:00+03:00"}, "time", "offset"),
        ({"repeat": "daily", "time": "08:00", "minutes": 5}, "minutes", "does not go with"),
        ({"time_zone": "Asia/Tokyo", **DAILY}, "time_zone", "its chat's zone"),
        ({"repeat": "hourly"}, "repeat", "not a valid choice"),
        ({"text": " ", **DAILY}, "text", "blank"),
    ],
)
def test_impossible_schedule_is_refused_by_name(met, owner, fields, field, words):
    met.ask("/timezone Berlin")
    answer = owner.api("POST", f"bots/{met.id}/schedules/", {"chat_id": met.chat()["id"], "text": "x", **fields})
    assert (answer.status_code, met.listed("schedules")) == (400, [])
    assert words in answer.json()["fields"][field][0]


def test_schedule_names_a_chat_of_its_own_bot_or_says_that_it_is_for_all(met, owner, clock):
    other, body = owner.bot(), {"text": "x", "at": (clock() + timedelta(hours=1)).isoformat()}
    assert owner.api("POST", f"bots/{other.id}/schedules/", body | {"chat_id": met.chat()["id"]}).status_code == 404
    assert "chat_id" in owner.api("POST", f"bots/{met.id}/schedules/", body).json()["fields"]
    moved = owner.api("PATCH", f"schedules/{met.schedule(**DAILY)['id']}/", {"chat_id": None})
    assert "cannot be changed" in moved.json()["detail"]


def test_birthday_made_in_the_admin_comes_every_year(met, owner, clock):
    form = {"to": met.chat()["id"], "kind": "text", "text": "Cake", "repeat": "yearly"}
    form |= {"month": 5, "day": 17, "time": "09:00"}
    page = owner.browser().post(f"/bots/{met.id}/schedules/", form, follow=True).text
    assert ("Every year on 17 May at 09:00" in page, '<option value="5" selected>' in page) == (True, True)
    sent = []
    for now in ("2037-04-17T09:01", "2037-05-17T09:01", "2037-06-17T09:01", "2038-05-17T09:01"):
        clock.set(now)
        sent.append(len(met.due()))
    assert sent == [0, 1, 0, 1]


def test_admin_reads_and_shows_a_chats_times_in_that_chats_zone(met, owner):
    met.ask("/timezone Tokyo")
    form = {"to": met.chat()["id"], "kind": "text", "text": "Tea", "repeat": "once", "at": "2037-03-24T09:00"}
    page = owner.browser().post(f"/bots/{met.id}/schedules/", form, follow=True).text
    assert ("24 March, 09:00 (Asia/Tokyo)" in page, 'value="2037-03-24T09:00"' in page) == (True, True)
    assert met.listed("schedules")[0]["at"] == "2037-03-24T00:00:00Z"
