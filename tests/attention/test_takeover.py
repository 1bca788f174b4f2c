from tests.fakes.provider import Fail
from tests.support import meanwhile, work


def pause(bot, paused=True, chat=1):
    bot.in_chat("PATCH", "", {"paused": paused}, chat=chat)


def answer(bot, text, chat=1):
    return bot.in_chat("POST", "messages/", {"text": text}, chat=chat)


def test_person_answers_while_the_bot_is_silent_and_their_words_stay_in_the_context(keeper, model):
    keeper.ask("hi")
    pause(keeper)
    assert keeper.ask("Name=Rex") == ""
    sent = answer(keeper, "Your *refund* is on its way")
    work()
    assert (keeper.account.texts()[-1], sent["operator"]) == (
        "Your *refund* is on its way",
        str(keeper.owner.member.id),
    )
    assert keeper.entry("Name")["value"] == "Rex"
    pause(keeper, False)
    work()
    assert len(model.seen("reply")) == 1
    keeper.ask("thanks")
    assert model.seen("reply")[-1].said[-3:] == [
        {"role": "user", "content": "Name=Rex"},
        {"role": "assistant", "content": "Your *refund* is on its way"},
        {"role": "user", "content": "thanks"},
    ]


def test_on_handing_back_the_bot_answers_what_is_still_waiting(bot):
    bot.ask("hi")
    pause(bot)
    bot.ask("one")
    answer(bot, "by hand")
    bot.ask("two")
    pause(bot, False)
    work()
    assert bot.account.texts() == ["re: hi", "by hand", "re: two"]


def test_reply_that_is_being_written_is_dropped_by_a_takeover(bot, model):
    model.next("reply", meanwhile(lambda: pause(bot), "too late"))
    assert bot.ask("hi") == ""


def test_person_cannot_answer_past_a_command_that_has_yet_to_run(bot):
    bot.ask("my secret")
    pause(bot)
    bot.write("/forget all")
    assert bot.owner.api("POST", f"chats/{bot.chat()['id']}/messages/", {"text": "by hand"}).status_code == 409
    work()
    assert "my secret" not in str(bot.messages())
    answer(bot, "by hand")


def test_command_in_a_paused_chat_runs_once_and_leaves_the_question_before_it_waiting(bot, model):
    bot.ask("hi")
    pause(bot)
    for text in ("where is my order", "I fear thunder", "/help", "/forget thunder"):
        bot.ask(text)
    pause(bot, False)
    work()
    assert (len(bot.account.texts()), bot.account.texts()[-1]) == (4, "re: where is my order")
    assert "thunder" not in model.seen("reply")[-1].text
    assert bot.ask("next") == "re: next"


def test_person_cannot_answer_beside_the_bot(bot):
    bot.ask("hi")
    refused = bot.owner.api("POST", f"chats/{bot.chat()['id']}/messages/", {"text": "by hand"})
    assert (refused.status_code, refused.json()["code"]) == (400, "not_paused")


def test_caller_of_a_paused_session_gets_202_and_later_the_persons_answer(bot, owner, monkeypatch):
    def post(key):
        return owner.api(
            "POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": "hi"}, **{"Idempotency-Key": key}
        )

    with monkeypatch.context() as quick:
        quick.setattr("apps.api.talking.WAIT_SECONDS", 0)
        post("first")
    work()
    pause(bot, chat="s")
    assert (post("second").status_code, post("second").json()["reply"]) == (202, None)
    answer(bot, "by hand", chat="s")
    assert post("second").json()["reply"] == "by hand"


def trace(bot, seq):
    return bot.owner.call("GET", f"messages/{bot.messages()[seq - 1]['id']}/trace/")


def test_trace_shows_what_a_reply_saw_rather_than_what_is_there_now(keeper):
    keeper.ask("Name=Rex")
    keeper.ask("Name=Max")
    keeper.change(system_prompt="Other", memory_prompt="Called: <pet's name>")
    why = trace(keeper, 4)
    assert (why["prompt_version"], why["memory_version"], why["memory"]) == (1, 1, "Name: Rex\nFood: —\nFears: —")
    assert [message["text"] for message in why["messages"]] == ["Name=Rex", "re: Name=Rex", "Name=Max"]
    assert (why["model"], why["input_tokens"], why["output_tokens"], why["summary"]) == ("talker", 11, 7, None)
    assert why["seconds"] >= why["model_seconds"] > 0


def test_trace_shows_no_forgotten_fact_in_its_memory(keeper):
    for text in ("Fears=thunder", "hi", "/forget thunder"):
        keeper.ask(text)
    assert "thunder" not in trace(keeper, 4)["memory"]


def test_trace_names_the_summary_only_if_it_went_in(bot, model):
    for number in range(26):
        bot.ask(f"m{number}")
    assert trace(bot, 52)["summary"] == bot.in_chat("GET", "summaries/")["results"][0]
    model.next("reply", Fail(400, {"code": "content_filter"}))
    bot.ask("again")
    assert (trace(bot, 54)["summary"], trace(bot, 54)["memory"]) == (None, None)


def test_trace_is_the_same_after_daily_switches_and_a_note_becoming_a_field(keeper):
    prompt = "Food: <what it eats>\nMeals: <how many>\nAlso remember anything else."
    keeper.change(memory_prompt=prompt, daily_fields=["Meals"])
    for text in ("Food=fish", "Meals=2", "Toy=ball", "hi"):
        keeper.ask(text)
    keeper.change(memory_prompt=f"Toy: <plaything>\n{prompt}", daily_fields=["Food"])
    assert trace(keeper, 8)["memory"] == "Food: fish\nMeals: 2\nToy: ball"
