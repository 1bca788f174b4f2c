import threading
from datetime import UTC, date, datetime, timedelta

import pytest
from django.core import mail
from django.db.models.functions import Now

from apps.billing.allowance import Gauge
from apps.billing.models import ListedModel, Meter, Usage
from apps.chats.models import Chat, DailyCount, Message
from apps.core.jobs.runner import run_job
from apps.core.models import Job
from tests.fakes.provider import Fail, Say
from tests.support import CARD, at_once, meanwhile, reads_pairs, routine, rows, work
from tests.waiting import eventually

CALL = 18  # The tokens of each call to the fake.
SPENT = "Sorry, I have reached my limit for this month and cannot answer for now. Your messages are saved."
PAUSED = "Sorry, I am paused and cannot answer for now. Your messages are saved."


@pytest.fixture
def bot(bot):
    """One person may use up its whole month."""
    bot.change(daily_share=100)
    return bot


def next_month():
    Meter.objects.update(month=date(2000, 1, 1))
    rows(Chat).exclude(limit_told_at=None).update(limit_told_at=Now() - timedelta(days=40))


def used(owner):
    billing = owner.billing()
    return billing["replies"]["used"], billing["tokens"]["used"]


def all_turns_at_once():
    jobs = list(Job.objects.filter(kind="turn"))
    at_once(lambda job: run_job(job.id), jobs)


def test_past_the_limit_a_chat_is_told_once_and_commands_go_on(keeper, owner, model, settings):
    settings.PLUS_REPLIES_PER_MONTH = 1
    assert [keeper.ask(text) for text in ("hi", "Name=Rex", "Food=fish")] == ["re: hi", SPENT, ""]
    assert "Just write to me" in keeper.ask("/help")
    assert [keeper.ask("more"), keeper.ask("hi", chat=2), keeper.ask("hi", chat=2)] == ["", SPENT, ""]
    assert (len(model.seen("reply")), keeper.problems(), keeper.memory()["entries"]) == (1, [], [])
    assert "replies are used up" in owner.browser().get("/").text

    work(retries=1)
    assert keeper.sources() == {"Name": ["Name=Rex"], "Food": ["Food=fish"]}
    next_month()
    assert [keeper.ask("again").endswith("again"), keeper.ask("more")] == [True, SPENT]


def test_chat_that_is_refused_again_in_a_later_month_is_told_again(bot, settings):
    settings.PLUS_REPLIES_PER_MONTH = 0
    assert [bot.ask("a"), bot.ask("b")] == [SPENT, ""]
    next_month()
    assert bot.ask("c") == SPENT


@pytest.mark.parametrize(("setting", "limit"), [("FREE_REPLIES_PER_MONTH", 3), ("FREE_TOKENS_PER_MONTH", 3 * CALL)])
def test_limit_holds_under_concurrent_turns(bot, owner, model, settings, setting, limit):
    setattr(settings, setting, limit)
    owner.set_plan("free")
    model.always("reply", Say("fine", seconds=0.3))
    for chat in range(1, 13):
        bot.write("hi", chat=chat)
    all_turns_at_once()
    work("turn", retries=3)
    assert sorted(params["text"] for params in bot.account.sent) == [SPENT] * 9 + ["fine"] * 3
    assert (len(model.calls), used(owner)) == (3, (3, 3 * CALL))
    assert Meter.objects.values_list("held_replies", "held_tokens").get() == (0, 0)


def test_last_reply_goes_to_the_next_chat_if_the_call_that_held_it_fails(bot, model, settings):
    settings.PLUS_REPLIES_PER_MONTH = 1
    model.next("reply", meanwhile(lambda: bot.ask("second", chat=2), Fail(400)))
    bot.ask("first")
    work("turn", retries=1)
    assert bot.account.sent[-1]["text"] == "re: second"


def test_call_of_a_dead_worker_is_charged_and_gives_its_hold_back(bot, owner, model, settings):
    settings.PLUS_REPLIES_PER_MONTH, finish = 1, threading.Event()
    model.next("reply", Say("late", hold=finish))
    bot.write("hi")
    stuck = threading.Thread(target=all_turns_at_once)
    stuck.start()
    eventually(lambda: model.calls)
    routine("billing.metering.settle_abandoned")
    assert Meter.objects.get().held_replies == 1
    rows(Usage).update(at=Now() - timedelta(minutes=10))
    routine("billing.metering.settle_abandoned")
    charged = used(owner)
    finish.set()
    stuck.join()
    assert (charged[0], charged[1] > 0, used(owner), rows(Usage).get().failure) == (0, True, charged, "interrupted")
    assert Meter.objects.values_list("held_replies", "held_tokens").get() == (0, 0)


def test_hold_whose_record_was_deleted_is_released(bot):
    bot.ask("hi")
    Meter.objects.update(held_replies=1, held_tokens=4000)
    routine("billing.metering.settle_abandoned")
    assert Meter.objects.values_list("held_replies", "held_tokens").get() == (0, 0)


def test_failed_calls_cost_tokens_but_no_reply(bot, owner, model, settings):
    owner.set_plan("free")
    model.always("reply", " ")
    bot.ask("hi")
    assert used(owner) == (0, 3 * CALL)
    settings.MODEL_TIMEOUT = 0.2
    model.always("reply", lambda _: threading.Event().wait(1) or "late")
    bot.ask("hi")
    assert used(owner)[1] > 3 * CALL


def test_no_path_spends_past_the_token_allowance(keeper, owner, model, settings):
    for number in range(24):
        keeper.ask(f"Name=n{number}")
    settings.PLUS_TOKENS_PER_MONTH = used(owner)[1] + 1
    keeper.ask("Food=fish")  # The call that crosses the line. A memory update and a summary are now due.
    calls = len(model.calls)
    rehearsal = owner.call(
        "POST", f"bots/{keeper.id}/rehearsals/", {"memory_prompt": "", "chats": [keeper.chat()["id"]]}
    )
    owner.call("POST", f"bots/{keeper.id}/rebuild/")
    assert keeper.ask("Fears=cats") == SPENT
    assert (keeper.ask("a secret"), "forgotten" in keeper.ask("/forget secret")) == ("", True)
    work(retries=2)
    assert len(model.calls) == calls
    assert (
        "The update is held up.</strong> This month&#x27;s tokens"
        in owner.browser().get(f"/chats/{keeper.chat()['id']}/").text
    )
    assert owner.api("GET", f"rehearsals/{rehearsal['id']}/").status_code == 200

    owner.override(tokens=10**6)
    owner.set_plan("plus")  # Any change of plan or limit ends the wait.
    work()
    assert {"Food", "Fears"} <= keeper.sources().keys()
    assert (bool(model.seen("summary")), keeper.problems()) == (True, [])


def test_upgrade_and_raised_limits_lift_a_limit_from_the_next_message(bot, owner, stranger, settings):
    settings.FREE_REPLIES_PER_MONTH = 1
    owner.set_plan("free")
    assert [bot.ask("a"), bot.ask("b")] == ["re: a", SPENT]
    owner.override(replies=2, bots=3)
    assert [bot.ask("c").endswith("c"), bot.ask("d"), owner.billing()["bot_limit"]] == [True, SPENT, 3]
    owner.set_plan("plus")
    assert (bot.ask("e").endswith("e"), owner.billing()["replies"]["limit"]) == (True, 10_000)


def test_owner_is_warned_once_at_80_percent_and_once_at_the_end(bot, owner, settings):
    settings.PLUS_REPLIES_PER_MONTH, letters = 10, []
    for _ in range(11):
        bot.ask("hi")
        letters.append(len(mail.outbox))
        if len(letters) in (7, 8):
            assert (
                "80% of this month&#x27;s replies" in owner.browser().get("/").text.replace("'", "&#x27;")
            ) == letters[-1]
    assert letters == [0] * 7 + [1, 1, 2, 2]
    assert [letter.subject.split()[-1] for letter in mail.outbox] == ["near", "reached"]
    assert "80% of this month's replies are used." in mail.outbox[0].body


@pytest.mark.parametrize(
    ("used_so_far", "since", "forecast", "runs_out_on"),
    [
        (100, datetime(2027, 4, 1, tzinfo=UTC), 300, None),
        (250, datetime(2027, 4, 1, tzinfo=UTC), 750, date(2027, 4, 21)),
        (10, datetime(2027, 4, 10, 23, tzinfo=UTC), 210, None),
        (0, datetime(2027, 4, 11, tzinfo=UTC), 0, None),
    ],
)
def test_forecast_follows_the_pace_since_the_first_call(used_so_far, since, forecast, runs_out_on):
    gauge = Gauge("replies", used_so_far, 500, since, datetime(2027, 4, 11, tzinfo=UTC))
    assert (gauge.forecast, gauge.runs_out_on, gauge.renews_on) == (forecast, runs_out_on, date(2027, 5, 1))


def test_model_outside_the_plan_is_never_called(owner, model):
    ListedModel.objects.create(name="grand", input_price=5, output_price=20, plus=True)
    bot = owner.bot(model="grand")
    bot.ask("hi")
    owner.set_plan("free")
    assert (bot.ask("hi"), bot.problems(), owner.billing()["models"]) == ("re: hi", ["model_not_allowed"], ["talker"])
    bot.change(name="Renamed", model="grand")
    bot.ask("hi")
    assert [call.body["model"] for call in model.seen("reply")] == ["grand", "talker", "talker"]


def test_model_outside_the_plan_is_refused_by_the_web_admin_and_the_api_alike(bot, owner):
    form = {"name": "A", "language": "en", "time_zone": "UTC", "model": "grand"}
    assert "Your plan has these models: talker." in owner.browser().post(f"/bots/{bot.id}/settings/", form).text
    for method, path in (("PATCH", f"bots/{bot.id}/"), ("POST", "bots/")):
        response = owner.api(method, path, form | {"system_prompt": "Hello."})
        assert response.status_code == 400
        assert "Your plan has these models: talker." in response.json()["fields"]["model"][0]
    assert [one["model"] for one in owner.call("GET", "bots/")["results"]] == [""]


def test_first_account_of_a_service_without_payments_may_use_any_model(stranger, model):
    stranger.bot(model="anything").ask("hi")
    assert model.seen("reply")[0].body["model"] == "anything"


def test_downgrade_pauses_the_newest_bots_until_the_owner_picks(owner, stranger, settings):
    settings.FREE_BOTS = 1
    old, new, foreign = owner.bot(), owner.bot(memory_prompt=CARD), stranger.bot()
    owner.set_plan("free")
    assert [old.ask("a"), new.ask("b"), new.ask("c")] == ["re: a", PAUSED, ""]
    assert "This bot is paused" in owner.browser().get(f"/bots/{new.id}/").text
    for wrong, code in (([old.id, new.id], "bot_limit"), ([foreign.id], "invalid")):
        assert owner.api("PUT", "billing/bots/", {"bots": wrong}).json()["code"] == code

    owner.browser().post(owner.address("billing/bots"), {"bots": [new.id]})
    assert [old.ask("d"), new.ask("e"), owner.billing()["paused_bots"]] == [PAUSED, "re: b\n\nc\n\ne", [old.id]]
    owner.set_plan("plus")
    assert [old.ask("f"), owner.billing()["paused_bots"]] == ["re: d\n\nf", []]


def test_downgrade_deletes_nothing_and_an_upgrade_reads_the_recent_messages(keeper, owner, model):
    keeper.ask("Name=Rex")
    owner.set_plan("free")
    for text in ("Fears=cats", "Food=fish", *["hi"] * 39):
        keeper.write(text)
    work()
    owner.set_plan("plus")
    work()
    assert (list(keeper.sources()), len(model.seen("memory"))) == (["Name"], 1)
    keeper.ask("back")
    assert list(keeper.sources()) == ["Name", "Food"]
    assert sum(len(call.numbered) for call in model.seen("memory")[1:]) == 41


def test_memory_command_after_an_upgrade_starts_the_catching_up(keeper, owner):
    owner.set_plan("free")
    keeper.ask("Name=Rex")
    owner.set_plan("plus")
    assert "just been switched on" in keeper.ask("/memory")
    assert keeper.ask("/memory").startswith("Name: Rex")


def test_backlog_made_on_plus_is_read_whole_even_around_a_stretch_on_free(keeper, owner, settings):
    settings.PLUS_TOKENS_PER_MONTH = settings.FREE_TOKENS_PER_MONTH = 0
    for plan, first in (("plus", "Name=Rex"), ("free", "Fears=cats"), ("plus", "Food=fish")):
        owner.set_plan(plan)
        for text in (first, *["hi"] * 42):
            keeper.write(text)
        work()
    settings.PLUS_TOKENS_PER_MONTH = 10**6
    work(retries=1)
    assert list(keeper.sources()) == ["Name", "Food"]


def test_daily_cap_is_each_users_across_their_chats(keeper):
    keeper.change(daily_cap=2)
    keeper.ask("/help", chat=5)
    keeper.write("chatter", chat=-1, user=5)
    assert keeper.ask("one", chat=5) == "re: one"
    assert keeper.ask(f"{keeper.mention} two", chat=-1, user=5).endswith("two")
    assert "today's limit" in keeper.ask(f"{keeper.mention} three", chat=-1, user=5)
    others = keeper.ask(f"{keeper.mention} mine", chat=-1, user=6)
    assert (others.endswith("mine"), "three" in others) == (True, False)
    assert "today's limit" in keeper.ask("in private", chat=5)
    assert [keeper.ask(f"{keeper.mention} four", chat=-1, user=5), keeper.ask("Name=Rex", chat=5)] == ["", ""]
    work(retries=1)
    assert keeper.sources(5) == {"Name": ["Name=Rex"]}
    assert "erased" in keeper.ask("/forget all", chat=5)
    assert keeper.ask("afresh", chat=5) == ""

    rows(DailyCount).update(day=date(2000, 1, 1))
    assert keeper.ask("tomorrow", chat=5).endswith("tomorrow")
    routine("chats.daily_cap.prune_counts")
    assert rows(DailyCount).count() == 1


def test_daily_cap_holds_for_simultaneous_messages(bot, model):
    bot.change(daily_cap=3)
    updates = [bot.account.update(f"m{number}") for number in range(8)]
    assert at_once(bot.deliver, updates) == [200] * 8
    work()
    reply, notice = bot.account.texts()
    assert (reply.count("m"), "today's limit" in notice) == (3, True)


def test_admin_and_playground_have_no_daily_cap(bot, owner):
    bot.change(daily_cap=1)
    link = owner.call("POST", f"bots/{bot.id}/admin-link/")["url"]
    bot.ask(f"/start {link.partition('start=')[2]}")
    assert [bot.ask("a"), bot.ask("b")] == ["re: a", "re: b"]
    for text in ("c", "d"):
        owner.browser().post(f"/bots/{bot.id}/", {"text": text})
        work()
    assert "re: d" in owner.browser().get(f"/bots/{bot.id}/").text


@pytest.mark.parametrize("cap", [0, -1, 1.5, "many", 2**31])
def test_daily_cap_must_be_a_positive_whole_number(bot, owner, cap):
    assert "daily_cap" in owner.api("PATCH", f"bots/{bot.id}/", {"daily_cap": cap}).json()["fields"]


def test_chat_that_writes_too_fast_is_told_once_and_answered_again_a_minute_later(bot, settings):
    settings.CHAT_MESSAGES_PER_MINUTE = 2
    answers = [bot.ask(text) for text in "abcd"]
    assert (answers[:2], "in a minute" in answers[2], answers[3]) == (["re: a", "re: b"], True, "")
    rows(Message).exclude(answers_seq=None).update(sent_at=Now() - timedelta(seconds=61))
    assert bot.ask("e") == ""
    rows(Chat).update(limit_told_at=Now() - timedelta(seconds=61))
    for text in "fgh":  # A burst is one turn.
        bot.write(text)
    work()
    assert (bot.account.texts()[-1][-1], bot.ask("i")) == ("h", "re: i")


def test_forgetting_and_editing_cannot_spend_without_a_cap(keeper, model):
    update = keeper.write("Name=Rex")
    work()
    for number in range(30):
        assert "nothing like that" in keeper.ask(f"/forget zebra{number}")
        edit = update["message"] | {"text": f"Name=n{number}", "edit_date": update["message"]["date"] + number}
        keeper.deliver({"update_id": keeper.account.update()["update_id"], "edited_message": edit})
        work()
    assert (len(model.seen("forget")), len(model.seen("memory"))) == (10, 21)
    work(retries=1)
    assert (keeper.entry("Name")["value"], len(model.seen("memory"))) == ("n29", 22)
    assert "forgotten" in keeper.ask("/forget n29")


def test_person_is_told_of_the_daily_cap_even_behind_another_limit(bot, owner):
    bot.change(daily_cap=1)
    owner.override(suspended=True)
    assert [bot.ask("a"), "today's limit" in bot.ask("b"), bot.ask("c")] == [PAUSED, True, ""]


def test_reply_that_is_discarded_is_given_back(keeper, owner, model, settings):
    settings.PLUS_REPLIES_PER_MONTH = 1
    model.next("reply", meanwhile(lambda: keeper.put_memory("Name: Rex")))
    assert (keeper.ask("hi"), len(model.seen("reply")), used(owner)[0]) == ("re: hi", 2, 1)


@pytest.mark.parametrize(
    ("failure", "charged"), [(Fail(504), True), (Fail(200, {"code": 524}), True), (Fail(503), False)]
)
def test_answer_lost_on_the_way_is_charged_and_tried_ever_less_often(bot, owner, model, failure, charged):
    model.always("memory", failure)
    bot.ask("hi")
    Job.objects.update(retrying_since=Now() - timedelta(hours=2))
    work(retries=1)
    waits_long = Job.objects.filter(run_at__gt=Now() + timedelta(minutes=50)).exists()
    assert (used(owner)[1] > CALL, waits_long) == (charged, charged)


def test_http_caller_learns_the_limit_without_waiting(bot, owner, settings):
    def say(text):
        done = threading.Event()

        def run(part):
            if part == "worker":
                while not done.wait(0.05):
                    work("turn")
                return None
            response = owner.api("POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": text})
            done.set()
            return response.status_code, response.json()["reply"], response.json().get("limit")

        return at_once(run, ["caller", "worker"])[0]

    settings.PLUS_REPLIES_PER_MONTH = 1
    assert [say("a"), say("b"), say("c")] == [
        (200, "re: a", None),
        (200, SPENT, "limit_replies"),
        (202, None, "limit_replies"),
    ]
    assert say("/help")[::2] == (200, None)


def test_suspended_workspace_calls_no_model_and_loses_nothing(owner, stranger, operator, model):
    model.always("memory", reads_pairs)
    bot, other = owner.bot(memory_prompt=CARD), stranger.bot()
    chosen = {"_selected_action": [owner.member.workspace_id]}
    operator.post("/admin/accounts/workspace/", chosen | {"action": "suspend"})
    assert [bot.ask("Name=Rex"), bot.ask("hi")] == [PAUSED, ""]
    work(retries=1)
    assert model.calls == []
    assert other.ask("hi") == "re: hi"
    assert "is suspended" in owner.browser().get("/").text
    operator.post("/admin/accounts/workspace/", chosen | {"action": "resume"})
    work()
    assert (list(bot.sources()), bot.ask("back").endswith("back")) == (["Name"], True)
