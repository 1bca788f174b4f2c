import pytest

from apps.schedules import editing
from tests.fakes.provider import use, use_all, web_answer
from tests.support import routine


def remind(bot, model, where=None, **arguments):
    """Returns what the model is told."""
    model.next("reply", use("set_reminder", **{"text": "Tea"} | arguments), "ok")
    bot.ask(f"{bot.mention} remind me", **where or {})
    return model.seen("reply")[-1].results[0]


def test_bot_asks_for_the_zone_then_sends_the_plan_and_the_weather_every_morning(helper, model, clock):
    clock.set("2037-03-23T12:00")
    wish = {"text": "Send my plan and the weather", "kind": "task", "repeat": "daily", "time": "8:00"}
    assert "time zone is unknown" in remind(helper, model, **wish)
    assert helper.listed("schedules") == []
    model.next("reply", use_all(("set_time_zone", {"zone": "Europe/Moscow"}), ("set_reminder", wish)))
    assert "next Tue 2037-03-24 08:00 (Europe/Moscow)" in helper.ask("I am in Moscow")

    clock.set("2037-03-24T04:59")
    assert helper.due() == []
    clock.forward(minutes=1)
    model.next("web", web_answer("Snow.", "https://met.example/"))
    model.next("reply", use("search_web", query="Weather in Moscow"), "Snow, and the dentist.")
    assert helper.due() == [(1, "Snow, and the dentist.\n\nSources: met.example")]
    call = model.seen("reply")[-1]
    assert "08:00 (Europe/Moscow)" in call.system
    assert not {"set_reminder", "cancel_reminder", "log_failure", "delete_note"} & {*call.tools}


def test_reminder_in_some_minutes_needs_no_zone_and_says_when_it_is_late(helper, model, clock):
    assert "next in 20 min" in remind(helper, model, minutes=20, at="", day=0, weekdays=[], time=None)
    remind(helper, model, text="Cake", minutes=90)
    clock.forward(minutes=20)
    assert helper.due() == [(1, "⏰ Tea")]
    helper.change(language="ru", tools=[])
    clock.forward(hours=5)
    assert helper.due()[0][1].startswith("⏰ Cake\n\nЭто напоминание было на ")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"at": "2030-02-30T09:00"}, "no such date"),
        ({"minutes": -5}, "already passed"),
        ({"minutes": -(10**20)}, "a year at most"),
        ({"at": "2030-05-05T09:00+03:00"}, "without Z or an offset"),
        ({"at": "2030-05-05T09:00", "minutes": 5}, "disagree"),
        ({"repeat": "interval", "minutes": 5}, "every 15 minutes"),
        ({"repeat": "daily", "time": "morning"}, "HH:MM"),
        ({"repeat": "monthly", "time": "09:00", "day": 40}, "1 to 31"),
        ({"time": "09:00", "day": 40}, "1 to 31"),
        ({"time": "09:00", "day": 30, "month": 2}, "no such day"),
        ({"repeat": "yearly", "time": "09:00"}, "1 to 12"),
        ({"repeat": "interval", "minutes": 60, "weekdays": ["mon", "tue"]}, "cannot keep to some weekdays"),
        ({"repeat": "daily", "at": "9999-12-31T09:00"}, "within 10 years"),
        ({}, "Give the date"),
    ],
)
def test_impossible_reminder_is_refused_to_the_model(helper, model, arguments, told):
    helper.ask("/timezone UTC")
    assert (told in remind(helper, model, **arguments), helper.listed("schedules")) == (True, [])


@pytest.mark.parametrize(
    ("arguments", "first"),
    [
        ({"time": "18:00"}, "once, next Mon 2037-03-23 18:00"),
        ({"time": "8 AM", "repeat": "none"}, "once, next Tue 2037-03-24 08:00"),
        ({"time": "12:30 am", "weekdays": "Friday"}, "once, next Fri 2037-03-27 00:30"),
        ({"at": "2037-03-25", "time": "09:00"}, "once, next Wed 2037-03-25 09:00"),
        ({"at": "2037-03-25 9:00", "day": 25}, "once, next Wed 2037-03-25 09:00"),
        ({"at": "2037-03-23T15:30:00+03:00", "minutes": 30}, "once, next Mon 2037-03-23 15:30"),
        ({"at": "2037-03-25T09:00:00Z"}, "without Z"),
        ({"repeat": "Daily", "at": "2037-03-24T07:15", "day": 1}, "Every day at 07:15"),
        ({"repeat": "daily", "time": 8, "weekdays": ["Monday", "FRI"]}, "Every Mon, Fri at 08:00"),
        ({"time": "09:00", "day": 17, "month": 5}, "once, next Sun 2037-05-17 09:00"),
        ({"repeat": "daily", "time": "00:00", "month": 0}, "Every day at 00:00"),
        ({"repeat": "weekly", "at": "2037-03-25T09:00"}, "Every Wed at 09:00"),
        ({"repeat": "yearly", "at": "1990-05-17T09:00"}, "Every year on 17 May at 09:00, next Sun 2037-05-17"),
        ({"repeat": "yearly", "time": "09:00", "day": 29, "month": 2}, "29 February at 09:00, next Sun 2038-02-28"),
        ({"repeat": "daily", "at": "2037-05-01T00:00"}, "Every day at 00:00, next Fri 2037-05-01 00:00"),
        ({"repeat": "monthly", "day": 1, "time": "10:00", "at": "2037-06-01"}, "next Mon 2037-06-01 10:00"),
        ({"repeat": "interval", "minutes": 20160, "time": "09:00", "weekdays": ["fri"]}, "next Fri 2037-03-27 09:00"),
        ({"repeat": "interval", "minutes": 60}, "Every hour, next"),
        ({"time": "09:00", "day": 29, "month": 2}, "no such day"),
        ({"repeat": "interval", "minutes": 20160, "time": "09:00"}, "Every 14 days, next Tue 2037-03-24 09:00"),
    ],
)
def test_times_are_taken_as_models_write_them(helper, model, clock, arguments, first):
    clock.set("2037-03-23T12:00")
    helper.ask("/timezone Moscow")
    assert first in remind(helper, model, **arguments)


def test_repeat_that_starts_later_keeps_its_start_through_a_new_zone_and_a_pause(helper, owner, model, clock):
    clock.set("2037-03-23T12:00")
    helper.ask("/timezone Moscow")
    remind(helper, model, repeat="daily", at="2037-05-01T09:00")
    helper.ask("/timezone Tokyo")
    assert "Every day at 09:00 (Fri, 1 May, 09:00)" in helper.ask("/reminders")
    for active in (False, True):
        owner.call("PATCH", f"schedules/{helper.listed('schedules')[0]['id']}/", {"active": active})
    assert helper.listed("schedules")[0]["next_at"] == "2037-05-01T00:00:00Z"


def test_repeat_with_another_start_is_another_reminder(helper, model, clock):
    clock.set("2037-03-23T12:00")
    helper.ask("/timezone UTC")
    for day in ("03-23", "03-24", "05-01", "05-01"):
        remind(helper, model, repeat="daily", at=f"2037-{day}T09:00")
    assert sorted(one["next_at"][5:10] for one in helper.listed("schedules")) == ["03-24", "05-01"]


def test_reminder_in_a_group_names_whom_it_is_for(helper, model, clock):
    remind(helper, model, {"chat": -5, "user": 2}, minutes=5)
    clock.forward(minutes=5)
    assert helper.due() == [(-5, "⏰ Person2: Tea")]


def test_reminders_are_limited_and_one_asked_for_twice_is_set_once(helper, model, monkeypatch):
    monkeypatch.setattr(editing, "MOST_OF_A_CHAT", 3)
    helper.ask("/timezone UTC")
    often = {"kind": "task", "repeat": "interval", "minutes": 15}
    assert "Set." in remind(helper, model, **often)
    assert "100 times a day" in remind(helper, model, text="More", **often)
    for text in ("a", "a", "b"):
        assert "Set." in remind(helper, model, text=text, repeat="daily", time="09:00")
    assert ("which is the limit" in remind(helper, model, minutes=5), len(helper.listed("schedules"))) == (True, 3)


def test_users_prompts_count_against_their_daily_cap(helper, model, clock):
    clock.set("2037-03-23T06:00")
    helper.change(daily_cap=2)
    remind(helper, model, kind="task", repeat="interval", minutes=20)
    sent = []
    for _ in range(3):
        clock.forward(minutes=20)
        sent += [text[:20] for _, text in helper.due()]
    assert sent == ["re: [scheduled] Tea", "Sorry, you have reac"]


def test_one_off_task_that_meets_a_limit_still_reminds(helper, model, clock, settings):
    clock.set("2037-03-23T09:00")  # Far from the end of a month, when the allowance starts anew.
    remind(helper, model, text="Tell me to take the pills", kind="task", minutes=20)
    settings.PLUS_REPLIES_PER_MONTH = 1
    assert "reached my limit" in helper.ask("hi")
    clock.forward(minutes=20)
    assert helper.due()[0][1].endswith("for now.\n\n⏰ Tell me to take the pills")


def test_owners_prompt_is_neither_exported_nor_found_by_forgetting(helper, clock):
    helper.ask("hi")
    helper.schedule("Secretly ask about the dog", is_prompt=True, repeat="interval", minutes=60)
    helper.change(tools=[])
    clock.forward(hours=1)
    routine("schedules.dispatch.start_prompts")
    assert "Secretly" not in str(helper.in_chat("GET", "export/"))
    helper.ask("/forget dog")
    assert len(helper.listed("schedules")) == 1


def test_reminders_are_listed_and_cancelled_by_number_button_and_model(helper, model):
    assert "Just ask me" in helper.ask("/reminders")
    assert helper.ask("/reminders tomorrow at 9 call mum").startswith("Nothing was set")
    for number, text in enumerate(["Tea", "Cake", "Walk", "Sleep"], 1):
        remind(helper, model, text=text, minutes=number)
    helper.schedule("The owner's secret prompt", is_prompt=True, repeat="interval", minutes=120)
    listing = helper.ask("/reminders")
    assert ("— Cake\n3. " in listing, ") — A message from the bot" in listing) == (True, True)
    assert (helper.ask("/reminders cancel 1."), helper.ask("/reminders stop 2")) == (
        "Cancelled: Tea",
        "Cancelled: Cake",
    )
    assert helper.press("Walk") == "Cancelled: Walk"
    assert "no such reminder" in helper.press("Walk")

    code = helper.listed("schedules")[0]["id"][:6]
    model.next("reply", use_all(("cancel_reminder", {"id": code}), ("list_reminders", {})))
    helper.ask("cancel it", chat=2)
    assert model.seen("reply")[-1].results == ["Error: This chat has no such reminder.", "None."]
    model.next("reply", use("list_reminders"), use("cancel_reminder", id=code))
    assert (helper.ask("cancel sleep"), "secret" in model.seen("reply")[-1].text) == ("re: Cancelled.", False)
    helper.ask("/reminders cancel all")
    assert ([one["cancelled"] for one in helper.listed("schedules")], helper.ask("/reminders")[:26]) == (
        [1],
        "This chat has no reminders",
    )


def test_in_a_group_only_authors_and_admins_cancel_opt_out_or_change_the_zone(helper, model):
    helper.account.admins.add(3)
    assert "Asia/Tokyo" in helper.ask("/timezone Tokyo", chat=-5, user=1)
    remind(helper, model, {"chat": -5, "user": 1}, minutes=5)
    helper.ask("/reminders", chat=-5, user=2)
    for command in ("/reminders cancel 1", "/reminders off", "/timezone Paris"):
        assert "admin can" in helper.ask(command, chat=-5, user=2)
    code = helper.listed("schedules")[0]["id"][:6]
    model.next("reply", use_all(("cancel_reminder", {"id": code}), ("set_time_zone", {"zone": "Paris"})))
    helper.ask(f"{helper.mention} do it", chat=-5, user=2)
    assert ["admin can" in result for result in model.seen("reply")[-1].results] == [True, True]
    assert helper.ask("/reminders cancel 1", chat=-5, user=1) == "Cancelled: Tea"
    assert "Europe/Paris" in helper.ask("/timezone Paris", chat=-5, user=3)


def test_timezone_shows_sets_and_refuses(bot, owner, model):
    owner.set_plan("free")
    assert "I do not know your time zone, so I go by UTC" in bot.ask("/timezone")
    assert "I do not know that time zone" in bot.ask("/timezone Mars/Olympus")
    assert "time zone is UTC+3." in bot.ask("/timezone +3")
    bot.ask("hi")
    bot.ask("hi", chat=2)
    assert [call.system.rpartition(" ")[2] for call in model.seen("reply")] == ["(UTC+3).", "(UTC)."]


@pytest.mark.parametrize("language", ["en", "ru"])
def test_personal_assistant_plans_the_morning_and_its_check_in_feeds_the_log(owner, model, clock, language):
    (starter,) = [
        one for one in owner.call("GET", "starters/")["results"] if one["slug"] == f"personal-assistant.{language}"
    ]
    bot = owner.bot(**starter["bot"])
    bot.make_admin(1)
    clock.set("2037-03-23T06:00")
    for schedule in starter["schedules"]:
        owner.call("POST", f"bots/{bot.id}/schedules/", schedule)
    for hours, said in ((2, "Today: a run."), (13, "Did you run?")):
        clock.forward(hours=hours)
        model.next("reply", said)
        assert bot.due() == [(1, said)]
    model.next("reply", use("log_failure", what="Run", reason="circumstances", why="rain"), "Logged.")
    assert bot.ask("no, it rained", date=int(clock().timestamp())) == "Logged."
    assert "Did you run?" in model.seen("reply")[-1].text
    assert [(one["what"], one["day"]) for one in bot.listed("failure-log")] == [("Run", "2037-03-23")]

    model.next("reply", use("list_reminders"), "Two.")
    bot.ask("what do you send me?")
    assert all(schedule["title"] in model.seen("reply")[-1].results[0] for schedule in starter["schedules"])
