"""The real `openai` library against the gateway on loopback, with a worker beside it."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import openai
import pytest
from django.core.handlers.wsgi import WSGIHandler
from granian.constants import Interfaces
from granian.server.embed import Server

from apps.api.models import RecentCall
from apps.api.openai import views
from apps.bots.models import Bot
from apps.cards.unread import unread_chats
from apps.chats.models import Chat, Message, Person
from apps.core.shares import SharedPlaces
from apps.core.web import shares
from apps.core.web.gateway import Gateway
from tests.fakes.provider import Fail, Say, use
from tests.support import catch_up, in_thread, routine, rows, tables_holding, work

LONG = "One two three four five six seven eight nine ten eleven twelve thirteen fourteen"


def eventually(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def base_url(service, settings):
    settings.ALLOWED_HOSTS = ["127.0.0.1", "testserver"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    gateway, loop = Gateway(WSGIHandler()), asyncio.new_event_loop()
    server = Server(gateway, address="127.0.0.1", port=port, interface=Interfaces.ASGINL, log_enabled=False)
    (thread := threading.Thread(target=loop.run_until_complete, args=[server.serve()], daemon=True)).start()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)
    yield f"http://127.0.0.1:{port}/openai/v1"
    loop.call_soon_threadsafe(server.stop)
    thread.join(10)


@contextmanager
def working():
    stop = threading.Event()

    def run():
        while not stop.wait(0.02):
            in_thread(work)
        in_thread(work)

    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def client(base_url, keeper):
    with openai.OpenAI(base_url=base_url, api_key=keeper.owner.key, max_retries=0) as client:
        yield client


@pytest.fixture
def say(client, keeper):
    def say(*texts, through=client, **more):
        """The texts take turns, and the last is the user's. A dict is a message as it stands."""
        roles = ["user", "assistant"] * len(texts)
        said = [
            one if isinstance(one, dict) else {"role": roles[n], "content": one} for n, one in enumerate(texts[::-1])
        ]
        return through.chat.completions.create(**{"model": keeper.id, "messages": said[::-1], **more})

    with working():
        yield say


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def texts(bot, user="ann"):
    return [one["text"] for one in bot.messages(user)]


def refusal(call, *texts, **more):
    with pytest.raises(openai.APIStatusError) as raised:
        call(*texts, **more)
    assert raised.value.body.keys() == {"message", "type", "param", "code"}
    return raised.value


def test_models_are_the_keys_bots(client, keeper, stranger):
    theirs = stranger.bot().id
    assert [(one.id, one.name) for one in client.models.list()] == [(keeper.id, "Diary")]
    assert client.models.retrieve(keeper.id).id == keeper.id
    for name in (theirs, "gpt-4o"):
        assert refusal(client.models.retrieve, name).code == "model_not_found"
    assert refusal(client.embeddings.create, model="x", input="x").code == "unknown_url"
    error = refusal(client.with_options(api_key="wrong").models.list)
    assert (error.status_code, error.code) == (401, "invalid_api_key")


def test_user_is_remembered_and_a_resent_history_is_stored_once(say, keeper, model):
    model.next("reply", "Nice", "Rex")
    answer = say("Name=Rex", user="ann", temperature=0.3, max_tokens=500, tools=[], n=1)
    assert (answer.choices[0].message.content, answer.usage.prompt_tokens, answer.usage.total_tokens) == (
        "Nice",
        11,
        18,
    )
    eventually(lambda: keeper.memory("ann")["entries"])
    say("Name=Rex", "Nice", "Who?", user="ann")
    assert texts(keeper) == ["Name=Rex", "Nice", "Who?", "Rex"]
    assert "Name: Rex" in model.seen("reply")[-1].system
    say("Who?", user="bob")
    assert "Rex" not in model.seen("reply")[-1].text


def test_messages_in_a_row_are_each_stored_once(say, keeper, model):
    model.always("reply", "ok")
    a, b, c = ({"role": "user", "content": [{"type": "text", "text": text}]} for text in "abc")
    say(a, b, user="ann"), say(a, b, c, user="ann")
    assert texts(keeper) == ["a", "b", "ok", "c", "ok"]


def test_new_session_begins_with_the_clients_history_unless_it_was_erased(say, keeper, model):
    say("I have a parrot", "Nice", "What pet?", user="ann")
    assert "parrot" in model.seen("reply")[-1].text
    keeper.in_chat("DELETE", chat="ann")
    say("I have a parrot", "Nice", "What pet?", user="ann")
    assert tables_holding("parrot") == []


def test_call_with_no_user_knows_its_history_and_leaves_nothing(client, keeper, model, clock):
    keeper.change(tools=["cards", "reminders"], tagging=True)
    history = [{"role": role, "content": "Name=Parrot"} for role in ("user", "assistant") * 30]
    with working():
        for messages in (history, []):
            last = {"role": "user", "content": "Remember: Food=fish"}
            client.chat.completions.create(model=keeper.id, messages=[*messages, last])
    catch_up()
    with keeper.owner.scope():
        assert not unread_chats(Bot.objects.get(id=keeper.id))
    first, second = model.calls
    assert (len(first.dialog), "Parrot" in second.text, first.tools) == (61, False, {})
    assert (keeper.chats(), keeper.listed("table"), rows(Person).count()) == ([], [], 0)
    routine("api.openai.pruning.prune_calls")
    assert rows(Chat).count() == 2
    clock.forward(minutes=21)
    routine("api.openai.pruning.prune_calls")
    assert (rows(Chat).count(), rows(RecentCall).count(), tables_holding("Parrot")) == (0, 0, [])


def test_call_with_no_user_promises_no_person_and_cuts_no_history(say, keeper):
    keeper.change(handoff=True)
    assert "nobody" in say("/human").choices[0].message.content
    assert refusal(say, *["hi"] * 201).code == "context_length_exceeded"


def test_system_messages_hold_for_their_own_turn(say, model):
    say({"role": "system", "content": "Answer in verse"}, "hi", user="ann"), say("again", user="ann")
    first, second = model.seen("reply")
    assert "Answer in verse" in first.system
    assert "verse" not in second.text


def test_stream_comes_as_the_model_writes_and_adds_up_to_the_reply(say, keeper, model):
    keeper.change(answer_buttons=True)
    model.next("reply", Say(f"{LONG}\n[buttons: Yes | No]", hold=(rest := threading.Event())))
    chunks = iter(say("hi", user="ann", stream=True, stream_options={"include_usage": True}))
    early = text_of([next(chunks), next(chunks)])
    assert early.startswith("One")
    assert (texts(keeper), shares.waiting_callers.held_by(keeper.owner.member.workspace_id)) == (["hi"], 1)
    rest.set()
    later = list(chunks)
    assert (early + text_of(later), texts(keeper)) == (f"{LONG}\n\n- Yes\n- No", ["hi", LONG])
    assert (later[-2].choices[0].finish_reason, later[-1].usage.total_tokens) == ("stop", 18)


def test_stream_that_the_model_begins_again_fails_and_its_repeat_gets_the_answer(say, keeper, model):
    model.next("reply", Say(LONG, finish=None, hold=(rest := threading.Event())), "Another answer")
    chunks = say("hi", user="ann", stream=True)
    rest.set()
    with pytest.raises(openai.APIError, match="began again"):
        list(chunks)
    assert text_of(say("hi", user="ann", stream=True)) == "Another answer"
    assert texts(keeper) == ["hi", "Another answer"]


def test_usage_counts_the_rounds_of_tools(say, keeper, model):
    keeper.change(tools=["notes"])
    model.next("reply", use("save_note", title="a", text="b"), "Saved")
    assert say("Note it", user="ann").usage.total_tokens == 36


@pytest.mark.parametrize("stream", [True, False])
def test_caller_who_leaves_frees_the_place_and_their_repeat_gets_the_answer(client, keeper, monkeypatch, stream):
    monkeypatch.setattr(views, "HEAD_WAITS_SECONDS", 0)
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 300)
    asked = {"model": keeper.id, "messages": [{"role": "user", "content": "hi"}], "user": "ann", "stream": stream}
    if stream:
        client.chat.completions.create(**asked).close()
    else:
        with pytest.raises(openai.APITimeoutError):
            client.chat.completions.create(**asked, timeout=0.5)
    eventually(lambda: rows(RecentCall).exclude(ended_at=None).exists())
    eventually(
        lambda: (
            not any(one.held_by(keeper.owner.member.workspace_id) for one in (shares.waiting_callers, shares.requests))
        )
    )
    work()
    answer = client.chat.completions.create(**asked)
    assert (text_of(answer) if stream else answer.choices[0].message.content).endswith("hi")
    assert len(texts(keeper)) == 2


@pytest.mark.parametrize("who", [{"user": "ann"}, {}])
def test_librarys_retry_after_a_timeout_is_stored_and_answered_once(say, client, model, who):
    tries = []
    patient = client.with_options(max_retries=20, timeout=0.5)
    client._client.event_hooks["request"].append(tries.append)
    model.next("reply", lambda _: (eventually(lambda: len(tries) > 1), "Done")[1])
    assert say("yes", through=patient, **who).choices[0].message.content == "Done"
    assert (rows(Message).count(), len(model.seen("reply"))) == (2, 1)


def test_person_who_says_yes_twice_is_answered_twice_even_after_a_429(say, keeper, model, monkeypatch):
    model.next("reply", "1", "2", "3")
    say("yes", user="ann"), say("yes", user="ann")
    with monkeypatch.context() as crowded:
        crowded.setattr(shares, "waiting_callers", SharedPlaces(0))
        error = refusal(say, "yes", user="ann")
    assert (error.status_code, error.response.headers["Retry-After"]) == (429, "1")
    say("yes", user="ann", extra_headers={"X-Stainless-Retry-Count": "1"})
    assert texts(keeper) == ["yes", "1", "yes", "2", "yes", "3"]


@pytest.mark.crashes  # Django logs every 5xx as an error.
@pytest.mark.parametrize("stream", [True, False])
def test_no_answer_is_an_error_that_the_library_does_not_retry(say, client, keeper, model, monkeypatch, stream):
    monkeypatch.setattr(views, "HEAD_WAITS_SECONDS", 60)
    more = {"user": "ann", "stream": stream, "through": client.with_options(max_retries=2)}
    model.next("reply", Fail(401))
    errors = [refusal(say, "one", **more)]
    keeper.change(daily_cap=1)
    list(say("two", **more))
    errors += [refusal(say, "three", **more), refusal(say, "four", **more)]
    keeper.in_chat("PATCH", body={"paused": True}, chat="ann")
    errors.append(refusal(say, "five", **more))
    keeper.owner.call("POST", f"bots/{keeper.id}/blocks/", {"channel": "http", "external_id": "ann"})
    errors.append(refusal(say, "six", **more))
    assert [(one.status_code, one.code) for one in errors] == [
        *((502, "model_failed"), (429, "limit_daily"), (429, "limit_daily")),
        *((409, "chat_paused"), (403, "user_blocked")),
    ]
    assert rows(Message).filter(role="user").count() == 5


@pytest.mark.crashes
def test_late_answer_is_a_504_and_a_refusal_before_the_view_has_the_same_shape(client, keeper, monkeypatch):
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    assert refusal(client.responses.create, model=keeper.id, input="hi").status_code == 504
    assert refusal(client.responses.create, model=keeper.id, input="x" * 1_100_000).status_code == 413
    monkeypatch.setattr(shares, "requests", SharedPlaces(0))
    assert refusal(client.models.list).status_code == 429


def test_what_would_be_dropped_in_silence_is_refused(say):
    tool, image = {"type": "function", "function": {"name": "f"}}, {"type": "image_url", "image_url": {"url": "data:,"}}
    for name, value in {"tools": [tool], "n": 2, "response_format": {"type": "json_object"}, "stop": ["x"]}.items():
        error = refusal(say, "hi", **{name: value})
        assert (error.status_code, error.code, error.param) == (400, "unsupported_parameter", name)
    assert refusal(say, {"role": "user", "content": [image]}).code == "unsupported_content"
    for last in (
        {"role": "assistant", "content": "x"},
        {"role": "tool", "content": "x"},
        {"role": "user", "content": 5},
    ):
        assert refusal(say, "hi", last).status_code == 400
    for body in ({"messages": "hi"}, {"messages": []}, {"user": {}}, {"stream_options": 5}, {"model": None}):
        assert refusal(say, "hi", extra_body=body).status_code == 400
    assert not rows(Message).exists()
    say("hi", tools=[tool], tool_choice="none")


def test_responses_api_as_n8n_calls_it(say, client, keeper, model):
    model.next("reply", "Nice", LONG)
    asked = {"model": keeper.id, "safety_identifier": "ann", "tools": [], "text": {"format": {"type": "text"}}}
    answer = client.responses.create(**asked, input="Name=Rex", instructions="Be brief")
    assert (answer.output_text, answer.usage.total_tokens) == ("Nice", 18)
    assert "Be brief" in model.seen("reply")[0].system
    more = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "More"}]}
    history = [{"role": "user", "content": "Name=Rex"}, answer.output[0].model_dump(), more]
    with client.responses.stream(**asked, input=history) as events:
        assert "".join(one.delta for one in events if one.type == "response.output_text.delta") == LONG
        assert events.get_final_response().output_text == LONG
    assert texts(keeper) == ["Name=Rex", "Nice", "More", LONG]
    assert (
        refusal(client.responses.create, model=keeper.id, input="x", previous_response_id=answer.id).status_code == 400
    )
