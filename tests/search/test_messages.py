import json
from datetime import UTC, datetime

from apps.search import indexing
from apps.search.models import IndexedMessage
from tests.fakes.provider import Fail, use, vector_of
from tests.support import catch_up, days_ago, export_of, meanwhile, rows, work

FILLER = [f"walk number {n}" for n in range(12)]


def imported(bot, texts, **more):
    assert bot.upload("result.json", export_of(texts, **more), "imports")["status"] == "done"


def recalled(model):
    return model.seen("reply")[-1].system.partition("<recalled>")[2]


def test_search_finds_word_forms_at_once_and_stays_in_its_chat(bot, owner):
    owner.set_plan("free")
    for text in ("Ёжик съел две котлеты", *FILLER[:3]):
        bot.ask(text)
    bot.ask("котлета сгорела", chat=2)
    assert set(bot.search("ежика котлетой")[:2]) == {"Ёжик съел две котлеты", "re: Ёжик съел две котлеты"}
    assert not any("сгорела" in text for text in bot.search("котлета"))
    assert bot.search("zebra") == []


def test_the_answer_is_found_by_the_words_of_its_question(bot):
    imported(bot, [*FILLER, "Which vet do you go to?", "Dr Moss", *FILLER])
    assert "Dr Moss" in bot.search("vet", chat=2, limit=3)


def test_meaning_finds_what_shares_no_word(bot):
    imported(bot, [*FILLER, "we got a puppy", *FILLER])
    assert bot.search("pets", chat=2)[0] == "we got a puppy"


def test_meaning_keeps_to_each_filter(bot):
    bot.talk("we got a puppy", user_id="ann", metadata={"order": 17})
    bot.talk("my puppy barks", user_id="bob")
    catch_up()
    assert bot.search("pets", "s", user_id="bob") == ["my puppy barks"]
    assert bot.search("pets", "s", metadata=json.dumps({"order": 17})) == ["we got a puppy"]
    assert set(bot.search("pets", "s", role="user", since="2020-01-01")) == {"we got a puppy", "my puppy barks"}
    assert bot.search("pets", "s", until="2020-01-01") == []


def test_of_too_many_matches_those_of_a_named_day_or_with_rare_words_are_read(bot, monkeypatch, settings):
    settings.EMBEDDING_MODEL = "none"
    monkeypatch.setattr("apps.search.queries.MOST_MATCHES", 5)
    old = [{"text": text, "date_unixtime": "1600000000"} for text in ("zebra", *"abc", "walk in the rain", *"defg")]
    imported(bot, [*old, *["walk far"] * 30])
    assert bot.search("walk far zebra", chat=2)[0] == "zebra"
    assert "walk in the rain" not in bot.search("walk", chat=2, limit=50)
    assert bot.search("walk on 13 September 2020", chat=2)[0] == "walk in the rain"
    assert bot.search("walk", chat=2, until="2021-01-01")[0] == "walk in the rain"


def test_of_too_many_matches_a_filter_still_gets_its_own_and_the_answers_to_them(bot, monkeypatch, settings):
    settings.EMBEDDING_MODEL = "none"
    monkeypatch.setattr("apps.search.queries.MOST_MATCHES", 3)
    anna, boris = {"from_id": "user2"}, {"from_id": "user1"}
    said = [anna | {"text": "walk"}, *[boris | {"text": text} for text in (*"abc", *["walk far"] * 9, "which vet?")]]
    imported(bot, [*said, anna | {"text": "Dr Moss"}])
    assert sorted(bot.search("walk far vet", chat=2, user_id="2")) == ["Dr Moss", "walk"]


def test_of_too_many_passages_those_with_rare_words_are_read(bot, model, monkeypatch, settings):
    settings.EMBEDDING_MODEL = "none"
    monkeypatch.setattr("apps.search.queries.MOST_MATCHES", 2)
    sections = [f"# Part {number}\n\nWalk {'the zebra' if number == 7 else 'far'}." for number in range(12)]
    bot.upload("walks.md", "\n\n".join(sections).encode())
    bot.ask("Where does the zebra walk?")
    assert model.seen("reply")[-1].system.count("<passage") == 2
    assert "the zebra" in model.seen("reply")[-1].system


def test_a_search_that_runs_ahead_of_the_index_says_so(bot, model, monkeypatch):
    bot.change(tools=["history"])
    for text in (*FILLER, "/new"):
        bot.ask(text)
    monkeypatch.setattr(indexing, "MESSAGES_AT_ONCE", 1)
    assert bot.in_chat("GET", "search/?q=walk")["indexing"]
    model.next("reply", use("search_history", words="walk"), "Found.")
    bot.write("Where did I walk?")
    work("turn")
    assert "cannot be searched yet" in model.seen("reply")[-1].system
    assert "still being indexed" in model.seen("reply")[-1].results[0]
    catch_up()
    bot.ask("Where did I walk?")
    assert not bot.in_chat("GET", "search/?q=walk")["indexing"]
    assert "cannot be searched yet" not in model.seen("reply")[-1].system


def test_a_named_speaker_comes_first(bot):
    imported(bot, ["I like tea", *FILLER, "I like tea!"])
    assert (bot.search("Anna tea", chat=2)[0], bot.search("Boris tea", chat=2)[0]) == ("I like tea", "I like tea!")


def test_days_begin_at_the_chats_midnight(bot):
    bot.change(time_zone="Asia/Tokyo")
    for text, day, hour in (("before", 2, 14), ("first", 2, 15), ("last", 3, 14), ("after", 3, 15)):
        bot.ask(text, date=int(datetime(2025, 3, day, hour, 30, tzinfo=UTC).timestamp()))
    assert set(bot.search("What did I say on 3 March?")[:2]) == {"first", "last"}
    assert bot.search(since="2025-03-03", until="2025-03-03") == ["last", "first"]
    assert bot.search(since="0001-01-01", until="2025-03-02") == ["before"]


def test_filters_by_speaker_and_metadata(bot):
    bot.talk("order late", user_id="ann", metadata={"order": 17, "tags": ["vip"], "shop": {"city": "Omsk"}})
    bot.talk("order fine", user_id="bob", metadata={"order": "18"})
    assert bot.search("order", "s", user_id="bob") == ["order fine"]
    assert set(bot.search("order", "s", role="assistant")) == {"re: order late", "re: order fine"}
    assert bot.search("order", "s", metadata=json.dumps({"order": 17})) == ["order late"]
    path = f"chats/{bot.chat('s')['id']}/search/"
    for bad in ("metadata=17", "metadata={", 'metadata={"a":NaN}', "limit=0", "since=May", "q=%00"):
        assert bot.owner.api("GET", f"{path}?{bad}").status_code == 400, bad
    for wanted, late in (("order=17", True), ("order = 18", False), ("tags=vip", True), ("shop.city=Omsk", True)):
        page = bot.owner.browser().get(f"/{path}", {"metadata": wanted}).text
        assert ("order late" in page, "order fine" in page) == (late, not late)


def test_an_edit_is_searched_by_its_new_words(bot):
    update = bot.write("I like tea")
    work()
    assert bot.search("tea", role="user") == ["I like tea"]
    bot.deliver(bot.account.edit(update, "I like coffee"))
    assert bot.search("coffee", role="user") == ["I like coffee"]
    assert rows(IndexedMessage).count() == 2


def test_commands_are_not_searched(bot):
    bot.ask("/help")
    assert bot.search("help commands") == bot.search() == []


def test_a_long_backlog_is_left_to_the_job(bot, owner, monkeypatch):
    owner.set_plan("free")
    for text in FILLER:
        bot.ask(text)
    monkeypatch.setattr(indexing, "MESSAGES_AT_ONCE", 2)
    assert "still being indexed" in owner.browser().get(f"/chats/{bot.chat()['id']}/search/").text
    work()
    assert rows(IndexedMessage).count() == 24


def test_a_reply_recalls_what_has_left_its_dialog(bot, model):
    bot.ask("The spare key is under the gnome")
    bot.ask("Where is the key?")
    assert recalled(model) == "", "it is in the dialog anyway"
    bot.ask("/new")
    bot.ask("Where are the spare keys?")
    assert "User: The spare key is under the gnome" in recalled(model)
    assert model.seen("reply")[-1].dialog == [{"role": "user", "content": "Where are the spare keys?"}]
    trace = bot.owner.call("GET", f"messages/{bot.messages()[-1]['id']}/trace/")
    assert trace["recalled"][0]["text"] == "The spare key is under the gnome"
    assert "under the gnome" in bot.owner.browser().get(f"/messages/{bot.messages()[-1]['id']}/why/").text
    bot.ask("Where are the spare keys?", chat=2)
    assert "gnome" not in model.seen("reply")[-1].text
    bot.owner.set_plan("free")
    bot.ask("Where are the spare keys?")
    assert recalled(model) == ""


def test_a_question_about_yesterday_gets_that_days_messages_with_their_times(bot, model):
    bot.ask("купил корм", date=days_ago(3))
    bot.ask("ходили к врачу", date=days_ago(1))
    bot.ask("О чём мы говорили вчера?")
    assert recalled(model) == "", "it is in the dialog anyway"
    bot.ask("/new")
    bot.ask("О чём мы говорили вчера?")
    assert ("ходили к врачу" in recalled(model), "корм" in recalled(model)) == (True, False)


def test_a_turn_with_nothing_to_search_calls_no_embedding_and_indexes_nothing(bot, model):
    bot.ask("we walked today")
    bot.ask("and ate")
    assert (model.seen("embedding"), rows(IndexedMessage).count()) == ([], 0)


def test_free_chats_are_neither_indexed_nor_embedded_until_an_upgrade(bot, owner, model):
    owner.set_plan("free")
    bot.ask("hi")
    catch_up()
    assert rows(IndexedMessage).count() == 0
    bot.search("hi")
    catch_up()
    assert model.seen("embedding") == []
    owner.set_plan("plus")
    catch_up()
    assert [sorted(call.body["input"]) for call in model.seen("embedding")] == [["hi", "re: hi"]]


def test_a_new_model_embeds_again_with_progress_while_words_serve(bot, model, settings):
    imported(bot, [*FILLER * 10, "we got a puppy"])
    assert bot.get("embeddings/") == {"model": "text-embedding-3-small", "done": 121, "total": 121, "held_back": False}
    assert [len(call.body["input"]) for call in model.seen("embedding")] == [64, 57]
    settings.EMBEDDING_MODEL, seen = "another", []
    assert (bot.search("puppy", chat=2)[0], bot.search("pets", chat=2)) == ("we got a puppy", [])
    model.always("embedding", lambda call: [vector_of(text, 16) for text in call.body["input"]])
    model.next("embedding", *[lambda call: [vector_of(text, 16) for text in call.body["input"]]])
    model.next("embedding", meanwhile(lambda: seen.append(bot.get("embeddings/")["done"]), Fail(500)))
    catch_up()
    work(retries=1)
    assert (seen, bot.get("embeddings/")["done"]) == ([64], 121)
    assert set(rows(IndexedMessage).values_list("vector_model", "vector_size")) == {("another", 16)}
    assert bot.search("pets", chat=2)[0] == "we got a puppy"


def test_another_size_under_the_same_name_embeds_again(bot, model):
    imported(bot, FILLER)
    model.always("embedding", lambda call: [vector_of(text, 16) for text in call.body["input"]])
    assert bot.search("walk", chat=2)
    bot.rule("Pets", "Be kind.")
    work()
    assert set(rows(IndexedMessage).values_list("vector_size", flat=True)) == {16}


def test_a_refused_text_holds_up_no_other(bot, model):
    def picky(call):
        if any(len(text) > 400 for text in call.body["input"]):
            return Fail(500, {"message": "input (900 tokens) is too large to process"})
        return Fail(400) if "poison" in str(call.body["input"]) else None

    model.always("embedding", picky)
    imported(bot, ["one", "poison", "long " * 400, "four"])
    assert list(rows(IndexedMessage).order_by("seq").values_list("vector_size", flat=True)) == [64, 0, 64, 64]


def test_a_provider_without_embeddings_is_reported_and_never_asked_by_a_search(bot, model):
    for failure in (Fail(404), Fail(400), [[float("nan")]] * 12):
        model.always("embedding", failure)
        imported(bot, FILLER)
        asked = len(model.calls)
        assert (bot.search("walk 3", chat=2)[0], len(model.calls)) == ("walk number 3", asked)
        assert (bot.problems(), bot.get("embeddings/")["done"]) == (["no_embeddings"], 0)
    model.always("embedding", None)
    work(retries=1)
    assert (bot.problems(), bot.get("embeddings/")["done"]) == ([], 12)


def test_embeddings_can_be_switched_off(bot, model, settings):
    settings.EMBEDDING_MODEL = "none"
    assert bot.upload("result.json", export_of(FILLER), "imports", cards=False)["status"] == "done"
    catch_up()
    assert (bot.search("walk 3", chat=2)[0], model.calls, bot.problems()) == ("walk number 3", [], [])


def test_bulk_embedding_leaves_the_last_tokens_to_replies(bot, model, settings):
    bot.ask("hi")
    settings.PLUS_TOKENS_PER_MONTH = bot.owner.billing()["tokens"]["used"] + 5
    bot.rule("Pets", "Be kind.")
    imported(bot, FILLER)
    assert bot.get("embeddings/") == {"model": "text-embedding-3-small", "done": 1, "total": 13, "held_back": True}


def test_a_text_edited_while_it_is_embedded_gets_the_new_vector(bot, model):
    rule = bot.rule("Old", "car")
    model.next("embedding", meanwhile(lambda: bot.owner.call("PATCH", f"rules/{rule['id']}/", {"text": "puppy"})))
    work()
    assert [call.body["input"] for call in model.seen("embedding")] == [["Old\ncar"], ["Old\npuppy"]]


def test_tags_are_made_only_where_the_owner_asks(bot, model):
    def tags(call):
        mood = {True: "negative", False: "positive"}
        found = [{"id": n, "topic": "Delivery", "sentiment": mood["late" in t]} for n, t in call.numbered.items()]
        return {"tags": [*found, {"id": 99, "topic": "x", "sentiment": "neutral"}]}

    model.always("tags", tags)
    bot.ask("it came early")
    catch_up()
    assert model.seen("tags") == []
    assert bot.owner.api("POST", f"chats/{bot.chat()['id']}/tag/").json()["code"] == "tagging_off"
    bot.change(tagging=True)
    bot.ask("it is late")
    catch_up()
    assert bot.search(topic="delivery") == bot.search(sentiment="negative") == ["it is late"]
    assert bot.in_chat("POST", "tag/") == {"messages": 1}
    work()
    assert bot.search(sentiment="positive") == ["it came early"]
    assert "KNOWN TOPICS\ndelivery" in model.seen("tags")[-1].last


def test_a_bad_answer_leaves_messages_untagged_and_ends(bot, model):
    model.always("tags", "no")
    bot.change(tagging=True)
    bot.ask("hi")
    catch_up()
    assert (len(model.seen("tags")), bot.problems()) == (1, ["model_bad_answer"])
