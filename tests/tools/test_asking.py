"""Specialists, the web, history and cards: the tools that only look."""

import threading

import pytest

from tests.fakes.provider import Fail, use, use_all, web_answer
from tests.support import days_ago, reads_pairs


def hire(bot, **descriptions):
    experts = {name: bot.owner.bot(name=name, system_prompt=f"You are the {name}.") for name in descriptions}
    listed = [{"bot_id": experts[name].id, "description": text} for name, text in descriptions.items()]
    bot.owner.call("PUT", f"bots/{bot.id}/specialists/", {"specialists": listed})
    return experts


def asked(model, name):
    (call,) = [call for call in model.seen("reply") if call.system.startswith(f"You are the {name}.")][-1:]
    return call


def test_specialist_answers_by_its_own_prompt_rules_and_documents_from_the_calling_chat_only(helper, model):
    vet = hire(helper, vet="Animal health")["vet"]
    vet.change(tools=["notes"], memory_prompt="Name: <name>")
    vet.rule("Doses", "Give doses per kilogram.")
    vet.upload("guide.md", b"Chocolate is toxic to dogs.")
    helper.rule("Tone", "Be playful.")
    model.always("memory", reads_pairs)
    vet.ask("Name=VetsOwnChat")
    helper.ask("Name=OtherChat", chat=2)
    helper.ask("Name=Rex")
    model.next("reply", use("ask_specialist", specialist="Vet", question="Is chocolate safe?"), "No, it is toxic.")
    assert helper.ask("Rex ate chocolate") == "re: No, it is toxic."

    call = asked(model, "vet")
    assert all(words in call.system for words in ("per kilogram", "toxic to dogs", "Name: Rex"))
    assert not any(words in call.text for words in ("VetsOwnChat", "OtherChat", "Be playful", "You keep a diary"))
    assert (call.last, call.tools) == ("Rex ate chocolate\n\n[question for you] Is chocolate safe?", {})
    (traced,) = helper.trace()["tool_calls"]
    assert (traced["specialist_id"], "Is chocolate safe?" in traced["arguments"]) == (vet.id, True)
    page = helper.owner.browser().get(f"/messages/{helper.messages()[-1]['id']}/why/").text
    assert all(words in page for words in ("<strong>vet</strong>", "Is chocolate safe?", "Doses", "guide.md"))
    assert len(vet.messages()) == 2


def test_twenty_specialists_are_consulted_side_by_side(helper, model):
    names = [f"expert{number}" for number in range(20)]
    hire(helper, **{name: f"Field {name}" for name in names})
    together = threading.Barrier(20, timeout=30)
    model.next("reply", use_all(*(("ask_specialist", {"specialist": name, "question": "?"}) for name in names)))
    model.always("reply", lambda call: "Summed up." if call.tools else (together.wait(), call.system.split()[3])[1])
    assert helper.ask("ask them all") == "Summed up."
    last = model.seen("reply")[-1]
    assert last.results == [f"{name}." for name in names]
    assert last.tools["ask_specialist"]["parameters"]["properties"]["specialist"]["enum"] == names
    assert "- expert19: Field expert19" in last.tools["ask_specialist"]["description"]


def test_only_listed_bots_of_the_workspace_can_be_asked(helper, owner, stranger, model):
    experts = hire(helper, vet="Pets", coach="Sport", gone="Nothing")
    owner.call("DELETE", f"bots/{experts['gone'].id}/")
    experts["coach"].change(name="vet")
    owner.bot(name="unlisted")
    model.next("reply", use("ask_specialist", specialist="unlisted", question="?"))
    assert helper.ask("ask") == "re: Error: There is no such specialist. They are: vet, vet 2."
    for other, words in ((stranger.bot().id, "does not exist"), (helper.id, "its own specialist")):
        body = {"specialists": [{"bot_id": other, "description": "x"}]}
        assert words in owner.api("PUT", f"bots/{helper.id}/specialists/", body).json()["detail"]
    assert len(helper.listed("specialists")) == 2


def test_specialist_that_fails_is_news_for_the_model_and_the_owner(helper, model):
    hire(helper, vet="Pets")
    model.next("reply", use("ask_specialist", specialist="vet", question="?"), Fail(500))
    assert (helper.ask("ask"), helper.problems()) == ("re: Error: The specialist could not answer.", ["model_outage"])


def links_in(sent):
    return [entity["url"] for entity in sent.get("entities", []) if entity["type"] == "text_link"]


def test_web_search_puts_its_sources_in_the_reply(helper, owner, model):
    model.next(
        "web",
        web_answer(
            "It is 5°C.", "https://www.met.example/a_(b)", "https://met.example/2", "javascript:alert(1)", "tg://x"
        ),
    )
    model.next("reply", use("search_web", query="Weather in Oslo"), "Five degrees.")
    assert helper.ask("weather?") == "Five degrees.\n\nSources: met.example"
    assert links_in(helper.account.sent[-1]) == ["https://www.met.example/a_%28b%29"]
    assert '<a href="https://www.met.example/a_%28b%29"' in owner.browser().get(f"/chats/{helper.chat()['id']}/").text
    (call,) = model.seen("web")
    assert (call.key, call.path, call.body["store"]) == ("sk-for-the-web", "/web/responses", False)
    assert (call.body["model"], call.body["input"]) == ("searcher", "Weather in Oslo")
    assert call.body["tools"] == [{"type": "web_search"}]
    assert "It is 5°C." in model.seen("reply")[-1].results[0]
    assert {row["purpose"]: row["input_tokens"] for row in owner.call("GET", "usage/")["results"]}["web_search"] == 900


def test_perplexitys_form_is_read_and_a_reply_that_links_is_left_alone(helper, model):
    answer = web_answer("It rains [1].")
    answer["output"][0] = {"type": "search_results", "results": [{"url": "https://met.example/", "title": "Met"}]}
    model.always(
        "web", lambda call: Fail(400, {"message": 'unknown field "store"'}) if "store" in call.body else answer
    )
    for _ in range(2):
        model.next("reply", use("search_web", query="Weather"), "Rain, says [Met](https://met.example/).")
        assert helper.ask("weather?") == "Rain, says Met."
    assert (len(model.seen("web")), helper.trace()["tool_calls"][0]["sources"]) == (3, ["https://met.example/"])


def test_one_workspaces_search_never_gets_anothers_stored(helper, stranger, model):
    model.next("web", Fail(400, {"message": "Could not process 'nearest store'"}))
    model.always("web", web_answer("Next door."))
    for bot in (helper, stranger.bot(tools=["web_search"])):
        model.next("reply", use("search_web", query="nearest store"), "Next door.")
        bot.ask("where?")
    assert model.seen("web")[-1].body["store"] is False


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (Fail(401), "no_web_search"),
        (Fail(503), "model_outage"),
        ({"output": [7]}, "model_bad_answer"),
        ([], "model_unreadable"),
    ],
)
def test_web_search_that_fails_does_not_fail_the_turn(helper, model, answer, problem):
    model.next("web", answer)
    model.next("reply", use("search_web", query="Weather"))
    assert ("not working" in helper.ask("weather?"), helper.problems()) == (True, [problem])


def test_web_searches_are_rationed_and_need_the_operators_setting(helper, owner, model, settings):
    settings.WEB_SEARCHES_PER_DAY = 6
    model.always("web", web_answer("Found."))
    for expected in (5, 6):
        model.next("reply", use_all(*[("search_web", {"query": "again"})] * 7))
        helper.ask("search")
        assert len(model.seen("web")) == expected
    settings.WEB_SEARCH_MODEL = ""
    helper.ask("search")
    assert ("search_web" in model.seen("reply")[-1].tools, helper.problems()) == (False, ["limit_searches"])
    assert "WEB_SEARCH_MODEL" in owner.browser().get(f"/bots/{helper.id}/tools/").text


def test_result_that_a_filter_blocks_costs_neither_the_message_nor_later_turns(helper, model):
    model.next("web", web_answer("Forbidden words."))
    model.next("reply", use("search_web", query="news"))
    model.always("reply", lambda call: Fail(400, {"code": "content_filter"}) if "Forbidden" in call.text else "Fine.")
    assert (helper.ask("news?"), helper.ask("and?")) == ("Fine.", "Fine.")
    assert model.seen("reply")[-1].tools
    assert not any(message["withheld"] for message in helper.messages())


def test_history_is_searched_by_words_date_and_name_in_this_chat_only(helper, model, clock):
    helper.ask("the ferry is private business", chat=2)
    helper.ask("the ferry leaves at noon", chat=-5, user=1, date=days_ago(40))
    helper.ask("ferries make me sick", chat=-5, user=2, date=days_ago(3))

    def found(**arguments):
        model.next("reply", use("search_history", **arguments), "ok")
        helper.ask(f"{helper.mention} what about that boat?", chat=-5, user=3)
        (result,) = model.seen("reply")[-1].results
        return [words for words in ("private", "noon", "sick", "Error") if words in result]

    clock.forward(days=-20)
    middle = f"{clock():%Y-%m-%d}"
    clock.forward(days=20)
    assert found(words="ferry") == ["noon", "sick"]
    assert found(words="ferry", speaker="person2") == ["sick"]
    assert found(until=f"{middle}T23:59:59") == ["noon"]
    assert found(since=middle, words="ferry", speaker="user") == ["sick"]
    assert found(speaker="Nobody") == found(since="2026-02-02", until="2026-01-01") == ["Error"]


def test_card_gathers_memory_notes_and_messages_by_name(helper, model):
    model.always("memory", reads_pairs)
    helper.ask("Марину уволили", chat=2)
    helper.ask("Name=щенок Марины")
    model.next("reply", use("save_note", title="Подарки", text="Марине — книгу"), "ok")
    helper.ask("запиши")
    model.next("reply", use_all(*(("look_up_card", {"subject": name}) for name in ("Марина", "Олег"))), "ok")
    helper.ask("что ты знаешь о Марине?")
    card, nothing = model.seen("reply")[-1].results
    assert all(words in card for words in ("Name: щенок Марины", "Марине — книгу", "User: Name=щенок Марины"))
    assert ("уволили" in card, "знаешь" in card, nothing) == (False, False, "Nothing is known under that name.")


def test_card_copies_no_fact_from_another_chat(helper, model):
    model.next("memory", {"set": [], "remove": [], "profile": [{"label": "City", "value": "Zanzibar", "source": 1}]})
    helper.ask(f"{helper.mention} I have moved", chat=-5, user=1)
    for chat in (-5, 1):
        model.next("reply", use("look_up_card", subject="Person1"), "ok")
        helper.ask(f"{helper.mention} who am I?", chat=chat, user=1)
        assert ("Zanzibar" in model.seen("reply")[-1].results[0]) == (chat == -5)
