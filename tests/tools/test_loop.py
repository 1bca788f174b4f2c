import threading

import pytest
from django.db.models.functions import Now

from apps.assistant.tools import notes
from apps.assistant.tools.history import SearchHistory
from apps.assistant.tools.toolbox import TOOLS_OF
from apps.core.models import Job
from apps.dashboard.tools import TOOL_NAMES
from apps.llm import client
from apps.llm.calls import ToolCallMessage
from tests.fakes.provider import Fail, Say, tool_call, use, use_all
from tests.support import meanwhile, tables_holding, work

NOTE = {"title": "Tea", "text": "Buy oolong"}


def replies_used(owner):
    return owner.billing()["replies"]["used"]


def roles(call):
    return [message["role"] for message in call.said]


def test_tools_are_offered_only_where_switched_on_and_paid_for(owner, model):
    bot = owner.bot()
    bot.ask("hi")
    assert bot.change(tools=["history", "history", "specialists"])["tools"] == ["history", "specialists"]
    bot.ask("hi")
    owner.set_plan("free")
    bot.ask("hi")
    assert [[*call.tools] for call in model.seen("reply")] == [[], ["search_history"], []]
    assert ["You have no tools" in call.system for call in model.seen("reply")] == [False, False, True]
    assert "teleport" in owner.api("PATCH", f"bots/{bot.id}/", {"tools": ["teleport"]}).text


def test_schemas_use_nothing_that_providers_refuse(helper, model):
    helper.ask("hi")
    for tool in model.seen("reply")[0].tools.values():
        assert tool["description"]
        assert not any(word in str(tool["parameters"]) for word in ("$ref", "$defs", "anyOf", "'default'", "maxLength"))


@pytest.mark.parametrize("chat", [1, -5], ids=["streamed", "whole"])
def test_providers_fields_go_back_unchanged_in_this_turn_and_later(helper, model, chat):
    call = tool_call("save_note", NOTE, extra_content={"google": {"thought_signature": "c2ln"}})
    model.next("reply", Say("", calls=[call], extras={"reasoning_content": "Hm,\r\n a\x00 note"}), "Noted.")
    assert helper.ask(f"{helper.mention} note it", chat=chat) == "Noted."
    helper.ask(f"{helper.mention} thanks", chat=chat)

    _, same_turn, later = model.seen("reply")
    said = {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "Hm,\r\n a\x00 note"}
    assert same_turn.said[1] == later.said[1] == said
    assert roles(later) == ["user", "assistant", "tool", "assistant", "user"]
    assert (later.said[2]["tool_call_id"], "Tea" in later.said[2]["content"]) == (call["id"], True)


def test_another_model_gets_the_calls_without_the_first_ones_signatures(helper, owner, model):
    model.next("reply", Say("", calls=[tool_call("save_note", NOTE, signature="x")], extras={"reasoning": "why"}))
    helper.ask("note it")
    owner.override(more_models=["other"])
    helper.change(model="other")
    helper.ask("thanks")
    said = model.seen("reply")[-1].said[1]
    assert ({*said}, {*said["tool_calls"][0]}) == ({"role", "content", "tool_calls"}, {"id", "type", "function"})


def test_streams_that_number_their_calls_oddly_are_put_together():
    def piece(**call):
        return {"tool_calls": [call]}

    deltas = [
        {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "a"}]},
        {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"}]},
        {"reasoning_details": [{"type": "reasoning.encrypted", "index": 0, "data": "x"}]},
        piece(index=0, id="one", function={"name": "a", "arguments": '{"x"'}),
        piece(index=0, id="", function={"name": "", "arguments": ": 1}"}),
        piece(index=0, id="two", function={"name": "b", "arguments": {"y": 2}}),
        piece(function={"name": "c", "arguments": "{}"}),
        piece(function={"name": "d"}),
    ]
    calling = ToolCallMessage.of(deltas, "", "m")
    assert calling.calls == [("a", '{"x": 1}'), ("b", '{"y": 2}'), ("c", "{}"), ("d", "{}")]
    assert len({call["id"] for call in calling.message["tool_calls"]}) == 4
    assert calling.message["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"},
        {"type": "reasoning.encrypted", "index": 0, "data": "x"},
    ]


def test_model_that_calls_forever_is_made_to_answer_and_costs_one_reply(helper, owner, model):
    model.always(
        "reply", lambda call: use("search_history", words=f"x{len(call.messages)}") if call.tools else "Giving up."
    )
    assert helper.ask("find it") == "Giving up."
    assert [bool(call.tools) for call in model.seen("reply")] == [True] * 6 + [False]
    assert model.seen("reply")[-1].system.count("Nothing was found.") == 6
    trace = helper.trace()
    assert ([call["round"] for call in trace["tool_calls"]], trace["input_tokens"]) == ([1, 2, 3, 4, 5, 6], 77)
    assert (replies_used(owner), helper.problems()) == (1, ["tools_endless"])


def test_model_that_repeats_itself_has_one_effect_and_is_cut_off_early(helper, model):
    model.always("reply", lambda call: use("set_reminder", text="Cake", minutes=20) if call.tools else "Set.")
    assert (helper.ask("remind me"), len(model.seen("reply")), len(helper.listed("schedules"))) == ("Set.", 3, 1)


def test_what_was_undone_can_be_done_again(helper, model):
    remind = use("set_reminder", text="Cake", minutes=20)
    model.next("reply", remind, lambda call: use("cancel_reminder", id=call.last[8:14]), remind, "Set.")
    assert (helper.ask("remind me"), len(helper.listed("schedules"))) == ("Set.", 1)
    assert [call["failed"] for call in helper.trace()["tool_calls"]] == [False] * 3


def test_model_that_calls_even_without_tools_ends_in_a_notice_that_costs_no_reply(helper, owner, model):
    model.always("reply", use("save_note", **NOTE))
    assert "I have made changes" in helper.ask("note it")
    assert (replies_used(owner), len(helper.listed("notes"))) == (0, 1)
    model.always("reply", None)
    assert helper.ask("well?") == "re: well?"
    assert roles(model.seen("reply")[-1])[-3:] == ["tool", "assistant", "user"]


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("no_such_tool", {}, "There is no such tool"),
        ("save_note", '{"title": "a", "te', "not a JSON object"),
        ("save_note", "[1]", "not a JSON object"),
        ("save_note", "[" * 5000, "not a JSON object"),
        ("save_note", {"title": "a"}, "text: Field required"),
        ("save_note", {"title": " ", "text": " "}, "at least 1 character"),
        ("save_note", NOTE | {"chat_id": "another"}, "chat_id: Extra inputs"),
        ("save_note", NOTE | {"text": "x" * 12_001}, "at most 12000"),
        ("read_note", {"id": "abcdef12"}, "no such note"),
        ("search_history", {"since": "2026-02-30"}, "since: Input should be a valid date"),
    ],
)
def test_bad_call_is_a_message_to_the_model(helper, model, name, arguments, told):
    model.next("reply", use_all((name, arguments)))
    assert told in helper.ask("do it")
    assert (helper.listed("notes"), helper.trace()["tool_calls"][0]["failed"]) == ([], True)
    assert model.seen("reply")[-1].said[1]["tool_calls"][0]["function"]["arguments"].endswith("}")
    assert helper.owner.browser().get(f"/messages/{helper.messages()[-1]['id']}/why/").status_code == 200


def test_tool_of_an_ability_that_is_off_is_not_run(owner, model):
    bot = owner.bot(tools=["history"])
    model.next("reply", use("save_note", **NOTE))
    assert "no such tool" in bot.ask("note it")


@pytest.mark.crashes
def test_tool_that_crashes_changes_nothing_and_the_turn_goes_on(helper, model, monkeypatch):
    monkeypatch.setattr(notes, "_heading", lambda *_: 1 / 0)
    model.next("reply", use_all(("save_note", NOTE), ("list_reminders", {})))
    helper.ask("note it")
    assert model.seen("reply")[-1].results == ["Error: The tool failed, and nothing was changed.", "None."]
    assert helper.listed("notes") == []


def test_tool_that_overruns_its_deadline_is_left_behind(helper, model, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(SearchHistory, "seconds", 0.2)
    monkeypatch.setattr(SearchHistory, "run", lambda *_: release.wait(30) and "late")
    model.next("reply", use("search_history"))
    assert helper.ask("find it") == "re: Error: No result came within 0.2 seconds."
    release.set()


def test_retried_turn_goes_on_from_its_calls_and_later_messages_wait(helper, owner, model):
    model.next("reply", use("set_reminder", text="Tea", minutes=30), Fail(503), "Set.")
    assert helper.ask("remind me") == ""
    assert helper.ask("hello?") == "Set.\nre: hello?"
    assert roles(model.seen("reply")[2]) == ["user", "assistant", "tool"]
    assert (len(helper.listed("schedules")), replies_used(owner)) == (1, 2)


def test_edit_during_a_turn_repeats_no_effect(helper, owner, model):
    model.next("reply", use("save_note", **NOTE))
    update = helper.write("note tae")
    model.next("reply", meanwhile(lambda: helper.deliver(helper.account.edit(update, "note tea")), "Stale."), "Fresh.")
    work()
    assert (helper.account.texts(), len(helper.listed("notes")), replies_used(owner)) == (["Fresh."], 1, 1)


def test_call_that_an_edit_outdates_is_not_made_and_costs_no_reply(helper, owner, model):
    update = helper.write("note tea")
    edit = helper.account.edit(update, "never mind")
    model.next("reply", meanwhile(lambda: helper.deliver(edit), use("save_note", **NOTE)), "Fine.")
    work()
    assert (helper.account.texts(), helper.listed("notes"), replies_used(owner)) == (["Fine."], [], 1)


def test_worker_that_lost_its_lease_has_no_effect(helper, model):
    def take_over():
        Job.objects.filter(kind="turn").update(token=None, lease_until=Now())

    model.next("reply", meanwhile(take_over, use("save_note", **NOTE)), "Hi.")
    assert (helper.ask("note it"), helper.listed("notes")) == ("Hi.", [])


def test_long_turn_is_carried_on_by_the_next_run(helper, model, settings):
    settings.MODEL_TIMEOUT = 1
    slow = [Say("", calls=[tool_call("find_notes", {"query": n})], seconds=0.6) for n in range(3)]
    model.next("reply", *slow, "Done.")
    assert (helper.ask("look"), len(helper.trace()["tool_calls"])) == ("Done.", 3)


def test_overflow_drops_whole_turns_with_their_calls(helper, model):
    for number in range(4):
        model.next("reply", use("save_note", title=f"n{number}", text="word " * 500), "Noted.")
        helper.ask(f"note {number}")
    model.next("reply", Fail(400, {"code": "context_length_exceeded"}))
    helper.ask("thanks")
    turn = ["user", "assistant", "tool", "assistant"]
    assert [roles(call) for call in model.seen("reply")[-2:]] == [[*turn * n, "user"] for n in (4, 2)]


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, {"message": "registry.ollama.ai/library/gemma:2b does not support tools"}),
        Fail(404, {"message": "No endpoints found that support tool use."}),
        Fail(500, {"message": "tools param requires --jinja flag"}),
        Fail(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice'}),
        Fail(400, {"message": "'tools' is not supported with this model.", "param": "tools"}),
        Fail(400, {"message": "Unrecognized request argument supplied: tools"}),
    ],
)
def test_model_without_tools_still_answers_and_the_admin_says_so(helper, owner, model, refusal):
    model.always("reply", lambda call: refusal if call.tools else None)
    assert (helper.ask("hi"), helper.ask("again")) == ("re: hi", "re: again")
    assert [bool(call.tools) for call in model.seen("reply")] == [True, False, False]
    assert "You have no tools" in model.seen("reply")[-1].system
    assert "Tools are off for this bot" in owner.browser().get(f"/bots/{helper.id}/tools/").text
    owner.override(more_models=["other"])
    assert helper.change(model="other")["problems"] == []


def test_warning_that_tools_are_off_ends_when_one_is_called(helper, model, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_WITHOUT_TOOLS", 0)
    model.next("reply", Fail(400, {"message": "gemma does not support tools"}))
    helper.ask("hi")
    assert helper.problems() == ["model_no_tools"]
    model.next("reply", use("list_reminders"))
    assert (helper.ask("any?"), helper.problems()) == ("re: None.", [])


def test_every_tool_has_a_name_in_the_admin():
    assert {tool.name for tools in TOOLS_OF.values() for tool in tools} | {"query_table"} == set(TOOL_NAMES)


def test_neither_an_outage_nor_one_refusal_costs_a_model_its_tools_for_good(helper, model, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_WITHOUT_TOOLS", 0)
    model.next("reply", *(Fail(status, {"message": "Tool calling is unavailable"}) for status in (503, 400)))
    helper.write("hi")
    work(retries=1)
    helper.ask("again")
    assert [bool(call.tools) for call in model.seen("reply")] == [True, True, False, True]


def test_model_that_falls_silent_after_a_result_is_asked_in_plain_words(helper, model):
    model.next("reply", use("save_note", **NOTE))
    model.always("reply", lambda call: Say("") if call.tools else "Noted.")
    assert helper.ask("note it") == "Noted."


def test_reasoning_is_switched_off_where_tools_need_that(helper, model):
    message = "Function tools with reasoning_effort are not supported for x. Set reasoning_effort to 'none'."
    model.always("reply", lambda call: None if "reasoning_effort" in call.body else Fail(400, {"message": message}))
    helper.ask("hi")
    helper.ask("again")
    asked = [(bool(call.tools), call.body.get("reasoning_effort")) for call in model.seen("reply")]
    assert (asked, helper.problems()) == ([(True, None), (True, "none"), (True, "none")], [])


def test_provider_that_wants_reasoning_on_every_message_gets_it(helper, model):
    def strict(call):
        bare = any(one["role"] == "assistant" and "reasoning_content" not in one for one in call.messages)
        return Fail(400, {"message": "The reasoning_content must be passed back."}) if bare else None

    model.always("reply", strict)
    helper.ask("hi")
    assert (helper.ask("again"), bool(model.seen("reply")[-1].tools)) == ("re: again", True)


def test_stored_call_that_the_provider_dislikes_costs_the_chat_no_tools(helper, model):
    model.next("reply", use("save_note", **NOTE), "Noted.")
    helper.ask("note it")
    model.always("reply", lambda call: Fail(400, {"message": "Bad signature"}) if "tool" in roles(call) else None)
    assert (helper.ask("hi"), bool(model.seen("reply")[-1].tools), helper.problems()) == ("re: hi", True, [])
    model.next("reply", use("find_notes", query="tea"))
    helper.ask("find it")
    assert ("Buy oolong" in model.seen("reply")[-1].system, helper.problems()) == (True, ["tools_refused"])


def test_call_that_is_cut_off_is_asked_for_again(helper, owner, model):
    model.next("reply", Say("", "length", calls=[tool_call("save_note", '{"title": "a')]), use("save_note", **NOTE))
    helper.ask("note it")
    assert ([note["title"] for note in helper.listed("notes")], replies_used(owner)) == (["Tea"], 1)


def test_group_members_who_write_at_once_each_own_what_they_asked_for(helper, model):
    model.next("reply", use("save_note", **NOTE), "Noted.")
    helper.write(f"{helper.mention} note it", chat=-5, user=1)
    helper.ask(f"{helper.mention} hi", chat=-5, user=2)
    helper.ask("/forget all", chat=-5, user=1)
    assert (len(helper.account.texts(-5)), tables_holding("oolong")) == (3, [])


def test_so_do_the_users_of_a_shared_session(helper, owner, model, monkeypatch):
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    model.next("reply", use("save_note", **NOTE), "Noted.")
    for user in ("ann", "bob"):
        owner.call("POST", f"bots/{helper.id}/messages/", {"session_id": "s", "user_id": user, "text": "hi"})
    work()
    owner.call("DELETE", f"people/{helper.person('ann', 's')['id']}/")
    assert tables_holding("oolong") == []
