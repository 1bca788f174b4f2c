import pytest

from apps.billing.models import ListedModel
from apps.cards.reading import job
from apps.core.models import Job
from tests.cards.reading import everything, group, run, said_on, titles
from tests.fakes.cards import reads_marks
from tests.fakes.provider import Fail, Say
from tests.support import export_of, meanwhile, routine, work

PEOPLE = ("Иван Петров", "Ivan Petrov", "Olga Smirnova", "#Orion")
STORY = [f"{PEOPLE[n % 4]} > owns item {n}" for n in range(24)] + ["Петров > home: Kazan", "Петров > home: Omsk"]


def read_by(model):
    return [line.partition(": ")[2] for call in model.seen("cards") for line in call.numbered.values()]


def test_a_second_run_and_a_second_import_make_no_model_call(bot, model):
    group(bot, 1, [*STORY, "we talked about the weather"])
    calls, before = len(model.seen("cards")), everything(bot)
    again = run(bot)
    group(bot, 1, STORY)
    assert (len(model.seen("cards")), again["status"], again["calls"], everything(bot)) == (calls, "done", 0, before)


@pytest.mark.crashes
@pytest.mark.parametrize("step", ["ask", "file_repeats"], ids=["before the call", "while storing"])
def test_a_run_that_is_killed_midway_ends_as_an_unbroken_one_does(bot, owner, model, monkeypatch, settings, step):
    monkeypatch.setattr(job, "MOST_MESSAGES", 5)
    group(bot, 1, STORY)
    unbroken, model.calls[:] = read_by(model), []
    real, count = getattr(job, step), iter(range(100))
    monkeypatch.setattr(job, step, lambda *arguments: 1 / 0 if next(count) == 2 else real(*arguments))
    group(other := owner.bot(), 1, STORY)
    assert (other.listed("card-runs")[0]["status"], len(everything(other))) == ("running", 3)

    settings.BACKGROUND_MODEL = "another"
    work(retries=1)
    assert (everything(other), model.seen("cards")[-1].body["model"]) == (everything(bot), "another")
    # Only the answer that died with its worker is asked for again.
    assert read_by(model) == (unbroken if step == "ask" else unbroken[:15] + unbroken[10:])
    assert (other.listed("card-runs")[0]["calls"], Job.objects.count()) == (len(model.seen("cards")), 0)


def test_noise_reaches_no_model_and_a_repeat_gains_a_source_without_one(bot, model):
    noise = [
        "ok",
        "Спасибо!!",
        "👍",
        "ахахах",
        "https://example.com/x",
        {"media_type": "sticker", "sticker_emoji": "x"},
    ]
    group(bot, 1, [*noise, {"type": "service"}])
    assert (model.seen("cards"), bot.listed("card-runs")[0]["noise"]) == ([], 6)
    group(bot, 2, ["Oleg Smirnov > keeps bees", "ок", "Oleg Smirnov > keeps bees"])
    assert read_by(model) == ["Oleg Smirnov > keeps bees"]
    assert said_on(bot, "Oleg Smirnov") == {"keeps bees": [("Group 2", "1"), ("Group 2", "3")]}


def test_a_statement_without_a_source_in_the_batch_is_rejected(bot, model):
    good = {"src": [1], "about": "s1", "text": "is real"}
    bad = [good | {"src": source} for source in ([], [2], [0], [1, 9], None, "x")] + [good | {"about": "s9"}, "text"]
    model.next("cards", {"statements": [*bad, good]})
    group(bot, 1, ["something about me"])
    assert (said_on(bot, "Anna"), bot.listed("card-runs")[0]["rejected"]) == ({"is real": [("Group 1", "1")]}, 8)


def test_meaningful_messages_that_gave_nothing_get_one_second_pass(bot, model):
    model.next("cards", {"subjects": [], "statements": []})
    group(bot, 1, ["Oleg Smirnov > keeps bees", "the weather was lovely today", "maybe"])
    first, second = model.seen("cards")
    assert (len(first.numbered), len(second.numbered), "once more" in second.system) == (3, 2, True)
    assert (titles(bot), round(bot.listed("card-runs")[0]["blank_share"], 2)) == (["Oleg Smirnov"], 0.67)


def test_a_bad_answer_puts_the_batch_back_smaller_until_one_message_is_skipped(bot, model):
    model.always(
        "cards",
        lambda call: (
            Say('{"subj', "length")
            if "] Anna (s1): poison" in call.last or "s2): poison" in call.last
            else reads_marks(call)
        ),
    )
    group(bot, 1, [*STORY[:6], "poison", STORY[7]])
    [done] = bot.listed("card-runs")
    assert (done["status"], done["skipped"], done["statements"], done["calls"] < 16) == ("done", 1, 7, True)
    assert [one["code"] for one in done["failures"]] == ["model_bad_answer"]
    assert run(bot)["calls"] == 0
    model.always("cards", reads_marks)
    assert run(bot, retry_skipped=True)["calls"] == 1


def test_a_model_that_never_answers_usably_ends_the_run_and_is_reported(bot, model):
    model.always("cards", "I cannot")
    group(bot, 1, STORY)
    [failed] = bot.listed("card-runs")
    assert (failed["status"], failed["calls"] < 15, bot.problems()) == ("failed", True, ["model_bad_answer"])
    model.always("cards", reads_marks)
    assert run(bot, retry_skipped=True)["statements"] == len(STORY)


def test_batches_shrink_to_the_models_window(bot, model):
    too_long = Fail(400, {"code": "context_length_exceeded", "message": "maximum context length"})
    model.always("cards", lambda call: too_long if len(call.last) > 900 else reads_marks(call))
    group(bot, 1, STORY)
    assert (bot.listed("card-runs")[0]["statements"], bot.listed("card-runs")[0]["skipped"]) == (len(STORY), 0)


def test_a_provider_with_only_json_object_mode_works(bot, model):
    refusal = Fail(400, {"message": "This response_format type is unavailable now"})
    model.always(
        "cards", lambda call: refusal if call.body["response_format"]["type"] == "json_schema" else reads_marks(call)
    )
    group(bot, 1, STORY[:1])
    strict, loose = model.seen("cards")
    assert (strict.body["response_format"]["json_schema"]["strict"], loose.body["response_format"]) == (
        True,
        {"type": "json_object"},
    )
    assert titles(bot) == ["Иван Петров"]


def test_an_outage_is_waited_out_and_a_run_has_its_figures(bot, model):
    ListedModel.objects.create(name="thinker", input_price=1, output_price=2)
    model.next("cards", Fail(503))
    group(bot, 1, [*STORY[:2], "ok"])
    assert (bot.listed("card-runs")[0]["code"], titles(bot)) == ("model_outage", [])
    work(retries=1)
    [done] = bot.listed("card-runs")
    figures = [
        done[name] for name in ("status", "trigger", "code", "messages", "chats", "tokens", "cost", "blank_share")
    ]
    assert figures == ["done", "import", "", 3, 1, 18, 0.000025, 0]


def test_own_chats_are_read_each_night_once_cards_are_on(bot, model, clock):
    bot.ask("Oleg Smirnov > keeps bees")
    assert run(bot)["messages"] == 0
    bot.change(tools=["cards"])
    for days, expected in ((0, []), (1, ["Oleg Smirnov"]), (0, ["Oleg Smirnov"]), (1, ["Oleg Smirnov"])):
        clock.forward(days=days)
        routine("cards.runs.start_nightly")
        work()
        assert titles(bot) == expected
    assert ([one["trigger"] for one in bot.listed("card-runs")], len(model.seen("cards"))) == (["night", "member"], 1)


def test_a_stopped_run_stays_stopped_until_it_is_started_again(bot, owner, model, clock, monkeypatch):
    monkeypatch.setattr(job, "MOST_MESSAGES", 5)
    model.next(
        "cards",
        lambda call: meanwhile(lambda: owner.call("DELETE", f"bots/{bot.id}/card-runs/"), reads_marks(call))(call),
    )
    group(bot, 1, STORY)
    clock.forward(days=1)
    routine("cards.runs.start_nightly")
    work()
    assert ([one["status"] for one in bot.listed("card-runs")], len(model.seen("cards"))) == (["stopped"], 1)
    run(bot)
    assert read_by(model) == STORY


def test_cards_need_plus_and_leave_the_last_tokens_to_replies(bot, owner, model, settings):
    settings.PLUS_TOKENS_PER_MONTH = 20
    bot.ask("hi")
    group(bot, 1, STORY)
    assert (bot.listed("card-runs")[0]["code"], model.seen("cards")) == ("cards_held_back", [])
    owner.set_plan("free")
    work(retries=1)
    assert bot.listed("card-runs")[0]["code"] == "plus_required"
    assert owner.api("POST", f"bots/{bot.id}/card-runs/", {}).status_code == 403


def test_an_answer_that_strays_from_the_schema_is_understood(bot, model):
    subjects = [{"id": "s1", "kind": "person", "name": "Иван Петров"}, {"id": "n1", "kind": "company", "name": "Acme"}]
    statements = [{"src": ["[1]"], "about": about, "kind": "event", "text": "moved"} for about in ("s1", "n1")]
    model.next("cards", {"subjects": subjects, "statements": statements})
    group(bot, 1, ["Иван Петров and Acme moved"])
    assert sorted((one["title"], one["kind"], one["aliases"]) for one in bot.listed("cards")) == [
        ("Acme", "topic", []),
        ("Иван Петров", "person", []),
    ]


def test_only_imports_that_asked_for_cards_are_read_and_each_message_once(bot, owner, model):
    def load(first, last, **options):
        texts = [text if first <= n < last else {"type": "service"} for n, text in enumerate(STORY)]
        return bot.upload("result.json", export_of(texts), "imports", **options)["id"]

    declined = load(0, 4, cards=False)
    load(4, 6)
    assert (read_by(model), STORY[3] in model.seen("cards")[0].last) == (STORY[4:6], False)
    load(2, 8)
    owner.call("POST", f"imports/{declined}/cards/")
    work()
    assert read_by(model) == [*STORY[4:6], *STORY[2:4], *STORY[6:8], *STORY[:2]]


def test_a_name_that_the_model_has_put_together_is_not_learned(bot, model):
    said = {"src": [1], "about": "s1", "text": "knows the news"}
    model.next("cards", {"subjects": [{"id": "s1", "name": "Anna Petrov"}], "statements": [said]})
    group(bot, 1, ["Petrov has moved"])
    assert titles(bot) == ["Anna"]


def test_a_name_in_place_of_an_id_does_if_a_message_holds_it(bot, model):
    said = [{"src": [1], "about": about, "text": "is new"} for about in ("Ivan Petrov", "Orion", "Oleg Orlov", "n1")]
    model.next("cards", {"subjects": [], "statements": said})
    group(bot, 1, ["Ivan Petrov is joining Orion"])
    assert sorted((one["title"], one["kind"]) for one in bot.listed("cards")) == [
        ("Ivan Petrov", "person"),
        ("Orion", "topic"),
    ]
