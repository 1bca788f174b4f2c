"""What an update may rest on, and how code checks what the model makes of it."""

import itertools

import pytest

from apps.core.prompts import render_prompt
from apps.core.text import estimate_tokens
from apps.memory.estimates import asks_for_estimates
from tests.memory.diaries import fill, say, section
from tests.support import reads_pairs, sets, tables_holding, work

NOTHING = {"set": [], "remove": []}


def values(bot, chat=1):
    return {entry["label"]: entry["value"] for entry in bot.memory(chat)["entries"]}


def test_one_new_message_needs_no_number_but_one_of_several_does(bot, model):
    unnumbered = {"set": [{"label": "Name", "value": "Rex"}], "profile": [{"label": "City", "value": "Oslo"}]}
    model.always("memory", unnumbered)
    bot.ask("He is Rex, and we live in Oslo")
    assert "source" not in str(model.seen("memory")[0].body)
    assert bot.sources() == {"Name": ["He is Rex, and we live in Oslo"]}
    bot.write("one", chat=2)
    bot.ask("two", chat=2)
    assert ("sources" in model.seen("memory")[-1].system, bot.memory(2)["entries"]) == (True, [])
    bot.ask("hi")
    assert "City: Oslo" in model.seen("reply")[-1].system


def test_update_sees_the_last_reply_and_only_the_end_of_the_one_before(bot, model):
    model.next("reply", *(f"{name} begins. {'Filler. ' * 40}{name} asks?" for name in ("Older", "Latest")))
    for text in ("one", "two", "twice"):
        bot.ask(text)
    shown = model.seen("memory")[-1].last
    assert [words in shown for words in ("Older begins", "Older asks?", "Latest begins", "Latest asks?")] == [
        0,
        1,
        1,
        1,
    ]


def test_fixed_instructions_stay_under_700_tokens():
    options = ("notes", "days", "sums", "group", "edit", "late", "profile", "estimates", "operator", "photos")
    options += ("several",)
    assert estimate_tokens(render_prompt("memory_update", **dict.fromkeys(options, True))) < 700


def test_quote_is_found_in_its_message_and_highlighted(bot, model, owner):
    model.next("memory", sets("Name", "Rex", quote="my dog is REX"))
    bot.ask("<b>Hi</b>! My dog is Rex, by the way")
    assert [quote["text"] for quote in bot.entry("Name")["quotes"]] == ["My dog is Rex"]
    for page in ("", "memory/?label=Name"):
        html = owner.browser().get(f"/chats/{bot.chat()['id']}/{page}").text
        assert "&lt;b&gt;Hi&lt;/b&gt;! <mark>My dog is Rex</mark>, by the way" in html


def test_edit_of_the_message_drops_its_quote(bot, model):
    model.next("memory", sets("Name", "Rex", quote="Rex"))
    update = bot.write("Rex is here")
    work()
    bot.deliver(bot.account.edit(update, "Here is Rex"))
    assert bot.entry("Name")["quotes"] == []


@pytest.mark.parametrize(
    ("said", "value", "quote", "kept"),
    [
        ("He had fish for breakfast", "porridge", "He had porridge for breakfast and liked it", False),
        ("Продержался весь день, обошёлся жвачкой", "0", "Продержался весь день", True),
        ("Good morning!", "0", "Good morning!", False),
        ("All done", "0", None, True),
        ("He didn't eat today", "0", "didn't eat", True),
        ("Сегодня он не ел", "0", "не ел", True),
        ("Он съел кашу", "каша", "he ate porridge", True),
        ("He ate poridge this morning", "oats", "09:15 User: He ate porridge this morning", True),
        ("🍖", "meat", "🍖", True),
        *(("He ate something", "porridge", quote, True) for quote in ("", None, "—")),
    ],
)
def test_change_is_dropped_only_if_its_quote_shows_it_made_up(bot, model, said, value, quote, kept):
    model.next("memory", sets("Food", value, quote=quote))
    bot.ask(said)
    assert (values(bot), bot.problems()) == ({"Food": value} if kept else {}, [])


def test_quote_mends_a_wrong_source_number(bot, model):
    model.next("memory", sets("Name", "Rex", 1, quote="called Rex"))
    bot.write("hello")
    bot.ask("He is called Rex")
    assert bot.sources() == {"Name": ["He is called Rex"]}


def test_photo_without_a_caption_reaches_memory_and_can_be_forgotten(bot, model):
    model.next("photos", "A plate of buckwheat")
    model.next("memory", sets("Food", "buckwheat", quote="plate of buckwheat"))
    bot.ask(photo=[bot.account.attach(b"image", width=90, height=90)])
    assert model.seen("memory")[0].numbered[1].endswith("User: [photo: A plate of buckwheat]")
    assert [quote["text"] for quote in bot.entry("Food")["quotes"]] == ["plate of buckwheat"]
    bot.ask("/forget buckwheat")
    bot.ask("hi")
    assert "buckwheat" not in model.seen("reply")[-1].text


@pytest.mark.parametrize(
    "prompt",
    [
        "Food: <what they ate>\nCalories: <estimate>",
        "Food: <что ел>\nCalories: <примерно, по еде>",
        "Food: <what they ate>\nCalories: <kcal>\nEstimate the calories of each meal.",
    ],
)
def test_estimate_is_allowed_where_it_is_asked_for_and_marked(owner, model, prompt):
    bot = owner.bot(memory_prompt=prompt, language="en")
    model.next("memory", {"set": [*sets("Calories", "about 450")["set"], *sets("Food", "oats")["set"]]})
    bot.ask("I had porridge")
    assert "asks for an estimate" in model.seen("memory")[0].system
    assert values(bot) == {"Food": "oats", "Calories": "≈450"}
    assert [entry["estimated"] for entry in bot.memory()["entries"]] == [False, True]
    model.next("memory", sets("Calories", "380"))
    bot.ask("The pack says 380")
    assert '"≈" marks an estimate' in model.seen("reply")[-1].system
    assert values(bot)["Calories"] == "380"


@pytest.mark.parametrize("rule", ["", "Never guess.", "Do not estimate anything.", "Ничего не оценивай."])
def test_guessing_stays_forbidden_elsewhere(owner, model, rule):
    owner.bot(memory_prompt=f"Food: <what they ate>\nCalories: <kcal>\n{rule}").ask("I had porridge")
    assert "Never guess." in model.seen("memory")[0].system


def take_over(bot, text, chat=1):
    bot.in_chat("PATCH", "", {"paused": True}, chat=chat)
    bot.in_chat("POST", "messages/", {"text": text}, chat=chat)
    work()
    bot.in_chat("PATCH", "", {"paused": False}, chat=chat)


def test_what_a_member_tells_the_client_is_remembered_once_and_survives_a_rebuild(owner, model):
    model.always("memory", reads_pairs)
    bot = owner.bot()
    bot.ask("hi")
    take_over(bot, "Appointment=Friday at 10")
    assert "Operator is a person" in model.seen("memory")[-1].system
    bot.ask("thanks")
    assert [len(call.numbered) for call in model.seen("memory")] == [1, 1, 1]
    owner.call("POST", f"bots/{bot.id}/rebuild/")
    work()
    assert bot.sources() == {"Appointment": ["Appointment=Friday at 10"]}
    bot.ask("/forget appointment")
    bot.ask("hi")
    assert "Friday at 10" not in model.seen("reply")[-1].text


@pytest.mark.parametrize("about", ["Person5", None])
def test_what_a_member_told_somebody_in_a_group_is_erased_with_them(owner, model, about):
    bot = owner.bot()
    bot.ask(f"{bot.mention} hi", chat=-1, user=6)
    bot.in_chat("PATCH", "", {"paused": True}, chat=-1)
    bot.ask(f"{bot.mention} when?", chat=-1, user=5)
    model.next("memory", NOTHING, sets("Appointment", "Zanzibar clinic", about=about))
    take_over(bot, "One moment", -1)
    take_over(bot, "At the Zanzibar clinic", -1)
    assert values(bot, -1) == {"Appointment": "Zanzibar clinic"}
    bot.ask("/forget all", chat=-1, user=5)
    assert tables_holding("Zanzibar") == []


@pytest.fixture
def february(coach, calendar):
    say(coach, "hi")
    for label, some in {"Weight": ["92,4", "82"], "Steps": [50000, 10], "Food": ["fish", "soup"]}.items():
        fill(coach, label, some, start="2026-02-20")
    return lambda label: next(
        one["value"] for one in coach.memory()["entries"] if (one["label"], one["day"]) == (label, "2026-02-20")
    )


def test_correction_of_an_old_reading_replaces_it(coach, february, model):
    model.next("memory", sets("Weight", "82,4", days_ago=10))
    say(coach, "That day I mistyped, it was 82,4")
    assert (february("Weight"), len(model.seen("memory"))) == ("82,4", 2)


@pytest.mark.parametrize(("label", "blind", "seeing"), [("Steps", "5000", "5000"), ("Food", "rice", "fish, rice")])
def test_model_is_shown_an_old_day_before_it_may_change_its_sum(coach, february, model, label, blind, seeing):
    model.next("memory", sets(label, blind, days_ago=10), sets(label, seeing, days_ago=10))
    say(coach, "About that day")
    first, second = model.seen("memory")[-2:]
    assert ("Food: fish" in first.last, "Food: fish" in second.last, february(label)) == (False, True, seeing)


def test_day_that_a_message_names_is_shown_at_once(coach, february, model):
    model.next("memory", sets("Steps", "5000", days_ago=10))
    say(coach, "On 20 February it was 5000")
    assert "MEMORY OF Friday 2026-02-20 (days_ago 10)\nSteps: 50000" in model.seen("memory")[-1].last
    assert (february("Steps"), len(model.seen("memory"))) == ("5000", 2)


@pytest.mark.parametrize(
    ("second", "text"),
    [
        ("daily; vet Dr Quill, 555 0142", "Walks: daily; vet Dr Quill, 555 0142\nToys"),
        ("daily; has a vet, Dr Quill", "Walks: daily; has a vet, Dr Quill\nVet: Dr Quill, 555 0142\nToys"),
    ],
)
def test_shortening_that_loses_a_line_is_asked_for_again_and_never_loses_it(owner, model, second, text):
    bot = owner.bot()
    bot.ask("hi")
    bot.put_memory(f"Walks: {'stroll ' * 550}\nVet: Dr Quill, 555 0142")
    model.next("memory", sets("Toys", "ball, " * 30))
    model.next("compaction", *({"shortened": [{"id": 1, "absorbs": [2], "value": one}]} for one in ("daily", second)))
    bot.ask("He loves his ball")
    assert "out of the value: 2." in model.seen("compaction")[1].system
    assert bot.memory()["text"].startswith(text)


def knows(entries, traits):
    changes = [sets(label, value)["set"] for label, value in entries.items()]
    profile = [{"label": label, "value": value, "source": 1} for label, value in traits.items()]
    return {"set": list(itertools.chain(*changes)), "profile": profile}


@pytest.fixture
def ann(owner, model):
    bot = owner.bot()
    entries = {"City": "Omsk", "Name": "Rex", "Allergies": "nuts, honey"}
    model.next("memory", knows(entries, {"Home": "lives in Omsk", "Name": "Ann", "Allergy": "honey"}))
    bot.ask("hi")
    bot.ask("again")
    return bot


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        (lambda bot: bot.owner.call("DELETE", f"entries/{bot.entry('City')['id']}/"), "Omsk"),
        (lambda bot: bot.owner.call("PATCH", f"entries/{bot.entry('City')['id']}/", {"value": "Tver"}), "Omsk"),
        (lambda bot: bot.put_memory("City: Omsk\nName: Max\nAllergies: nuts"), "honey"),
    ],
)
def test_fact_that_a_member_takes_out_of_memory_leaves_the_profile_and_no_other(ann, model, change, gone):
    change(ann)
    assert len(ann.trace()["profile"]) == 3
    ann.ask("hi")
    assert gone not in model.seen("reply")[-1].system
    assert len(section(model, "profile").splitlines()) == 2


def test_fact_that_the_user_corrects_leaves_the_profile(ann, model):
    model.next("memory", sets("City", "Tver"))
    ann.ask("I have moved to Tver")
    ann.ask("hi")
    assert "Omsk" not in model.seen("reply")[-1].system


def test_reply_is_explained_by_the_profile_as_it_was_until_that_is_forgotten(ann, model, owner):
    why = f"/messages/{ann.messages()[-1]['id']}/why/"
    model.next("memory", knows({}, {"Name": "Annette"}))
    ann.ask("Call me otherwise")
    assert "Name: Ann <" in owner.browser().get(why).text
    ann.ask("/forget Ann")
    assert "Name: Ann <" not in owner.browser().get(why).text
    assert "Name: Annette" in ann.ask("/memory")


@pytest.mark.parametrize(
    ("old", "value", "corrects", "stored"),
    [
        ("porridge", "chicken", False, "porridge, chicken"),
        ("каша, курица", "курицу, рыбу", False, "каша, курицу, рыбу"),
        ("2 eggs", "chicken", False, "2 eggs, chicken"),
        ("porridge", "porridge twice, chicken", False, "porridge twice, chicken"),
        ("2 eggs", "2 bananas", False, "2 eggs, 2 bananas"),
        ("2 eggs", "3 eggs", False, "3 eggs"),
        ("1 time", "twice", False, "twice"),
        ("5000", "over 8000", False, "over 8000"),
        ("2 eggs", "200 g rice", False, "2 eggs, 200 g rice"),
        ("a bit of chicken", "chicken and fish", False, "chicken and fish"),
        ("куриный суп", "гороховый суп", False, "куриный суп, гороховый суп"),
        ("500 ml", "1 l", False, "1 l"),
        ("porridge", "chicken", True, "chicken"),
        ("porridge", "chicken", None, "chicken"),
    ],
)
def test_days_list_loses_an_item_only_to_a_correction(coach, model, old, value, corrects, stored):
    model.next("memory", sets("Food", old), sets("Food", value, corrects=corrects))
    coach.ask("First this")
    coach.ask("Then that")
    assert values(coach) == {"Food": stored}


@pytest.mark.parametrize(
    ("said", "days"),
    [("Сколько я вешу?", 1), ("Is 58 kg too little for me today?", 2), ("Same as yesterday. Is that bad?", 2)],
)
def test_question_does_not_copy_an_earlier_value_to_today(coach, model, calendar, said, days):
    say(coach, "Weight=58")
    calendar.forward(days=1)
    model.next("memory", sets("Weight", "58", quote=said))
    say(coach, said)
    [weights] = [series for series in coach.in_chat("GET", "diary/")["series"] if series["label"] == "Weight"]
    assert weights["values"].count("58") == days


@pytest.mark.parametrize(
    ("value", "stored"),
    [("Food: —", {}), ("food (since 2026-03-02): fish", {"Food": "fish"}), ("Lunch: fish", {"Food": "Lunch: fish"})],
)
def test_label_that_is_copied_into_its_value_is_dropped(coach, model, value, stored):
    model.next("memory", sets("Food", value))
    coach.ask("I had fish")
    assert values(coach) == stored


def test_question_does_not_take_a_reading_from_the_bots_reply(coach, model):
    model.next("reply", "Your mean weight is 58.73 kg.")
    coach.ask("Sum up my week")
    model.next("memory", sets("Weight", "58.73", quote="What do I weigh?"))
    coach.ask("What do I weigh?")
    assert values(coach) == {}


@pytest.mark.parametrize(
    ("said", "zero", "quote", "kept"),
    [
        ("Had a lovely salad", "0", "Had a lovely salad", False),
        ("Had a lovely salad", "0 steps", "salad", False),
        ("Had a lovely salad, in bed all day", "0", "in bed all day", True),
        ("Had a lovely salad and did not walk", "0", "Had a lovely salad and did not walk", True),
    ],
)
def test_zero_that_rests_on_the_words_of_another_change_is_dropped(coach, model, said, zero, quote, kept):
    changes = sets("Food", "salad", quote="a lovely salad")["set"] + sets("Steps", zero, quote=quote)["set"]
    model.next("memory", {"set": changes})
    coach.ask(said)
    assert values(coach) == {"Food": "salad"} | ({"Steps": zero} if kept else {})


def test_rating_on_a_scale_asks_for_no_estimate():
    assert [asks_for_estimates(hint) for hint in ("оценка от 1 до 10", "оценка калорий")] == [False, True]


def test_bots_latest_reply_is_shown_whole_though_others_have_written_since(bot, model):
    model.next("reply", f"The first is salmon. {'And so on. ' * 20}Which do you choose?")
    bot.ask(f"{bot.mention} what can he eat?", chat=-5, user=1)
    for chatter in ("hello all", "nice day"):
        bot.ask(chatter, chat=-5, user=2)
    bot.ask(f"{bot.mention} the first", chat=-5, user=1)
    assert "The first is salmon" in model.seen("memory")[-1].last
