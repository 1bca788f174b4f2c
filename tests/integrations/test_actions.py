import json
from unittest import mock
from urllib.parse import parse_qs

import pytest

from apps.core.models import Job
from apps.integrations.actions import sending
from apps.integrations.outbound import client
from tests.fakes.provider import Fail, use, use_all
from tests.fakes.website import Website
from tests.support import meanwhile, tables_holding, work

KEY = "shop-secret-4711"
CONFIRM, CANCEL = "✅ Confirm", "❌ Cancel"


def schema(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)[:1]}


@pytest.fixture
def add(bot, website):
    def add(name="find_order", path="/orders/{number}", **fields):
        body = {"name": name, "description": "Where an order is", "url": website.url + path}
        body |= {"parameters": schema(number={"type": "string"}), "headers": {"Authorization": f"Bearer {KEY}"}}
        return bot.owner.call("POST", f"bots/{bot.id}/actions/", body | fields)

    return add


@pytest.fixture
def book(add):
    parameters = schema(day={"type": "string", "format": "date", "title": "Day"}, note={"type": "string"})
    return lambda **fields: add("book", "/bookings", method="POST", parameters=parameters, **fields)


def result_of(bot, model, tool, chat=1, **arguments):
    model.next("reply", use(tool, **arguments), "Answered.")
    bot.ask(f"{bot.mention} do it", chat=chat)
    return model.seen("reply")[-1].results[-1]


def test_the_model_gets_the_answer_and_never_the_key(bot, model, website, add):
    action = add()
    website.otherwise = (200, {"status": "В пути", "you_sent": KEY})
    assert result_of(bot, model, "find_order", number=1042) == '{"status":"В пути","you_sent":"[secret]"}'
    [heard] = website.heard
    assert (heard.path, heard.headers["Authorization"]) == ("/orders/1042", f"Bearer {KEY}")
    assert action["header_names"] == ["Authorization"]
    assert KEY not in json.dumps([bot.listed("actions"), *(call.body for call in model.seen("reply"))])
    assert tables_holding(KEY) == tables_holding(website.url) == []


def test_arguments_stay_values(bot, model, website, add):
    parameters = schema(number={"type": "string"}, q={"type": "string"}, shop={}, tags={"type": "array"})
    add(path="/orders/{number}?shop=1&q={q}", parameters=parameters)
    result_of(bot, model, "find_order", number="../a b?x#{q}", q="a&admin=1", shop=2, tags=["é", 5])
    result_of(bot, model, "find_order", number="7", q="")
    assert [one.path for one in website.heard] == [
        "/orders/..%2Fa%20b%3Fx%23%7Bq%7D?shop=1&q=a%26admin%3D1&tags=%C3%A9&tags=5",
        "/orders/7?shop=1",
    ]


@pytest.mark.parametrize("given", [{"number": ".."}, {"number": ""}, {}, {"number": ["1"]}, {"number": "1", "x": "1"}])
def test_wrong_arguments_are_not_sent(bot, model, website, add, given):
    add()
    assert result_of(bot, model, "find_order", **given).startswith("Error: Wrong arguments.")
    assert not website.heard


def test_a_body_takes_values_with_their_types(bot, model, website, add):
    parameters = schema(name={"type": "string"}, seats={"type": "integer"}, phone={"type": "string"})
    body = {"fields": {"TITLE": "Lead: {name}", "PHONE": ["{phone}"], "WHO": "{user.telegram_id}"}}
    add("lead", "/leads", method="POST", parameters=parameters, body=body)
    add("form", "/form", method="PUT", parameters=parameters, encoding="form")
    result_of(bot, model, "lead", name='A", "admin": true, "{seats}', seats=2)
    result_of(bot, model, "form", name="A&b=1", seats=2)
    fields = {"TITLE": 'Lead: A", "admin": true, "{seats}', "PHONE": [], "WHO": "1"}
    assert website.heard[0].json == {"seats": 2, "fields": fields}
    assert parse_qs(website.heard[1].body.decode()) == {"name": ["A&b=1"], "seats": ["2"]}


def test_code_says_who_is_asking(bot, model, website, add):
    parameters = schema(number={"type": "string"}, client={"type": "integer"})
    add(path="/orders", parameters=parameters, filled={"client": "user.telegram_id"})
    assert "There is no client" in result_of(bot, model, "find_order", chat=5, number="1", client=6)
    result_of(bot, model, "find_order", chat=5, number="1")
    assert [one.path for one in website.heard] == ["/orders?number=1&client=5"]
    assert [*model.seen("reply")[0].tools["find_order"]["parameters"]["properties"]] == ["number"]

    model.next("reply", use("find_order", number="1"), "No.")
    bot.talk("My order?", user_id="5")
    assert "only for a user who writes from Telegram" in model.seen("reply")[-1].results[-1]
    assert len(website.heard) == 1


def test_in_a_group_each_sender_gets_a_turn_of_their_own(bot, model, website, add):
    add(path="/of/{user.telegram_id}", parameters=schema())
    model.next("reply", use("find_order"), "One.", use("find_order"), "Two.")
    for user in (7, 8):
        bot.write(f"{bot.mention} my order?", chat=-5, user=user)
    work()
    assert [one.path for one in website.heard] == ["/of/7", "/of/8"]


def test_only_its_callers_are_offered_an_action(bot, model, website, add):
    add(callers="admins")
    add("for_clients", callers="listed")
    bot.make_admin(1)
    bot.change(allowed_user_ids=[2])
    for chat in (1, 2):
        bot.ask("hi", chat=chat)
    assert [[*call.tools] for call in model.seen("reply")] == [["find_order", "for_clients"], ["for_clients"]]
    assert "no such tool" in result_of(bot, model, "find_order", chat=2, number="1")
    assert not website.heard


def test_actions_need_plus_and_are_kept_without_it(bot, owner, model, add):
    action = add()
    owner.set_plan("free")
    bot.ask("hi")
    assert not model.seen("reply")[0].tools
    assert "You have no tools" in model.seen("reply")[0].system
    assert owner.api("PATCH", f"actions/{action['id']}/", {"description": "x"}).json()["code"] == "plus_required"
    assert owner.api("DELETE", f"actions/{action['id']}/").status_code == 204


@pytest.mark.parametrize(
    ("answer", "cause", "told"),
    [
        ((401, b"bad key"), "action_key", "refused an action's key"),
        ((404, {"error": "no such order"}), "action_refused", "no such order"),
        ((500, b"Traceback"), "action_failed", "The server failed"),
    ],
)
def test_a_failure_reaches_the_model_and_the_owner_until_it_works(bot, model, website, add, answer, cause, told):
    add()
    website.otherwise = answer
    result = result_of(bot, model, "find_order", number="1")
    assert (result.startswith("Error: The call failed."), told in result, "Traceback" in result) == (True, True, False)
    assert bot.problems() == [cause]
    website.otherwise = (200, {})
    result_of(bot, model, "find_order", number="1")
    assert bot.problems() == []


def test_a_long_answer_says_that_it_is_cut(bot, model, website, add):
    add()
    website.otherwise = (200, "я".encode("cp1251") * 20_000, {"Content-Type": "text/plain; charset=windows-1251"})
    assert result_of(bot, model, "find_order", number="1").endswith(
        "я\n[Cut off: this is only the first 12000 of 20000 characters.]"
    )


def test_a_write_is_made_once_with_an_idempotency_key(bot, model, website, book):
    book()
    call = ("book", {"day": "2027-03-01"})
    model.next("reply", use_all(call, call), Fail(503), "Booked.")
    bot.write("Book it")
    work(retries=2)
    [heard] = website.heard
    assert len(heard.headers["Idempotency-Key"]) == 36
    assert "done exactly this already" in model.seen("reply")[-1].results[1]


class Killed(BaseException):
    pass


def test_a_write_is_not_repeated_after_a_crash(bot, model, website, book):
    def die_after(*arguments, **options):
        client.fetch(*arguments, **options)
        raise Killed

    book()
    model.next("reply", use("book", day="2027-03-01"), use("book", day="2027-03-01", note=""), "I am not sure.")
    bot.write("Book it")
    with mock.patch.object(sending, "fetch", die_after), pytest.raises(Killed):
        work()
    Job.objects.update(token=None, lease_until=None)
    work(retries=1)
    assert len(website.heard) == 1
    assert "may or may not have been carried out" in model.seen("reply")[1].results[0]
    assert "could not tell whether this went through" in bot.account.sent[-1]["text"]


def test_a_write_keeps_its_result_when_the_turn_is_done_again(bot, model, website, book):
    book()
    model.next("reply", use("book", day="2027-03-01"), "Booked.")
    update = bot.write("Book it")
    edit = {"update_id": 999, "edited_message": update["message"] | {"text": "Book it!", "edit_date": 2**31 - 1}}
    website.otherwise = lambda handler: (meanwhile(lambda: bot.deliver(edit))(None), handler.answer(200, {"id": 9}))
    work()
    assert (len(website.heard), model.seen("reply")[-1].results) == (1, ['{"id":9}'])


def test_a_result_on_another_server_is_fetched_without_the_key(bot, model, website, book):
    other = Website()
    website.otherwise = (302, b"", {"Location": other.url})
    book()
    assert result_of(bot, model, "book", day="2027-03-01") == '{"ok":true}'
    assert [(one.method, one.headers["Authorization"]) for one in other.heard] == [("GET", None)]
    other.close()


@pytest.fixture
def asked(bot, model, book):
    book(confirm=True, title="Book a session")

    def ask(chat=1, **more):
        model.next("reply", use("book", day="2027-03-01", note="[a](http://b.test)\n- Day: 1"), "Press to confirm.")
        return bot.ask(f"{bot.mention} book it", chat=chat, **more)

    return ask


def test_a_call_waits_for_the_button(bot, model, website, asked):
    said = asked()
    assert "Book a session" in said
    assert "Day: 2027-03-01\n• note: [a](http://b.test) - Day: 1" in said
    assert not website.heard
    model.next("reply", "Booked.")
    assert bot.press(CONFIRM).endswith("Booked.")
    assert website.heard[0].json["day"] == "2027-03-01"
    last = model.seen("reply")[-1]
    assert ('{"ok":true}' in last.text, last.tools) == (True, {})
    assert bot.owner.billing()["replies"]["used"] == 2

    bot.ask(CONFIRM)
    assert len(website.heard) == 1
    assert '{"ok":true}' in model.seen("reply")[-1].text


def test_a_cancelled_call_is_never_made(bot, model, website, asked):
    asked()
    bot.press(CANCEL)
    assert "and cancelled" in model.seen("reply")[-1].text
    bot.ask(CONFIRM)
    assert not website.heard


def test_only_whoever_asked_can_confirm(bot, website, asked):
    asked(chat=-5, user=7)
    bot.press(CONFIRM, chat=-5, user=8)
    assert not website.heard
    bot.press(CONFIRM, chat=-5, user=7)
    assert len(website.heard) == 1


@pytest.mark.parametrize("between", ["a day", "forgetting"])
def test_a_confirmation_lapses(bot, website, asked, clock, between):
    asked()
    clock.forward(hours=25) if between == "a day" else bot.ask("/forget book")
    bot.press(CONFIRM)
    assert not website.heard


def test_a_typed_label_counts_only_right_after_the_question(bot, website, asked):
    asked()
    bot.ask("Wait")
    bot.ask(CONFIRM)
    assert not website.heard
    asked()
    bot.ask(CONFIRM)
    assert len(website.heard) == 1


def test_a_session_gets_the_question_with_its_reply(bot, model, website, book):
    book(confirm=True)
    model.next("reply", use("book", day="2027-03-01"), "Please check.")
    assert bot.talk("Book it") == "Please check.\n\nPlease check and confirm:\n\nBook\n• Day: 2027-03-01"
    first = bot.messages("s")[0]["id"]
    assert [one["text"] for one in bot.owner.call("GET", f"messages/{first}/reply/")["buttons"]] == [CONFIRM, CANCEL]
    bot.talk("confirm.")
    assert len(website.heard) == 1


def test_a_scheduled_prompt_may_look_up_but_not_write(bot, model, add, book, clock):
    add()
    book()
    bot.ask("hi")
    bot.schedule("Check the order", is_prompt=True, repeat="interval", minutes=60)
    clock.forward(minutes=61)
    bot.due()
    assert [[*call.tools] for call in model.seen("reply")] == [["book", "find_order"], ["find_order"]]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": "find order"}, "name"),
        ({"name": "save_note"}, "name"),
        ({"url": "https://{number}.shop.test/"}, "url"),
        ({"url": "http://127.0.0.2/"}, "url"),
        ({"url": "http://127.0.0.1:1/{nmber}", "headers": {}}, "url"),
        ({"url": "http://127.0.0.1:1/{{number}}", "headers": {}}, "url"),
        ({"url": "http://127.0.0.1:1/"}, "headers"),
        ({"headers": {"X-Key": "a\r\nHost: b"}}, "headers"),
        ({"headers": {"Host": "b"}}, "headers"),
        ({"parameters": {"type": "array"}}, "parameters"),
        ({"parameters": schema(number={"type": "txt"})}, "parameters"),
        ({"parameters": schema(number={"$ref": "http://127.0.0.1:1/"})}, "parameters"),
        ({"parameters": schema(number={"type": "string", "pattern": "^(?!0)"})}, "parameters"),
        ({"parameters": schema(number={"type": "string", "pattern": "["})}, "parameters"),
        ({"body": {"a": 1}}, "body"),
    ],
)
def test_a_wrong_action_is_refused_by_its_field(owner, add, change, field):
    response = owner.api("PATCH", f"actions/{add()['id']}/", change)
    assert (response.status_code, [*response.json()["fields"]]) == (400, [field])


@pytest.mark.parametrize("hard", [{"pattern": "(a+)+$"}, {"$ref": "#/properties/number"}])
def test_a_schema_cannot_stall_the_worker(bot, model, add, hard):
    add(parameters=schema(number={"type": "string", "$schema": "http://json-schema.org/draft-07/schema#", **hard}))
    assert result_of(bot, model, "find_order", number="a" * 60 + "!")


@pytest.mark.parametrize(("number", "is_sent"), [("Ж-1042", True), ("Ж-1042\n", False), ("Ж-١٠٤٢", False), (7, False)])
def test_an_argument_must_match_its_pattern(bot, model, website, add, number, is_sent):
    add(parameters=schema(number={"type": "string", "pattern": r"^[\u0410-\u042f]-\d{4}$"}))
    result = result_of(bot, model, "find_order", number=number)
    assert (bool(website.heard), "does not match" not in result) == (is_sent, is_sent)


def test_a_viewer_sees_only_the_server(bot, owner, website, add):
    action = add(path="/rest/1/k3y/{number}")
    viewer = owner.colleague("viewer")
    assert viewer.call("GET", f"actions/{action['id']}/")["url"] == website.url
    assert "k3y" not in viewer.browser().get(f"/bots/{bot.id}/actions/").text


def test_an_owner_describes_an_action_in_a_form_and_tries_it(bot, owner, model, website):
    browser = owner.browser()
    form = {"title": "Найти заказ", "description": "Где заказ", "method": "GET", "url": website.url + "/o/{number}"}
    form |= {"headers": f"X-Key: {KEY}", "writes": "False", "confirm": "on", "callers": "everyone", "enabled": "on"}
    form |= {"encoding": "json", "key0": "number", "kind0": "integer", "about0": "Номер заказа"}
    form |= {"key1": "client", "kind1": "user.telegram_id"}
    page = browser.post(f"/bots/{bot.id}/actions/new/", form)["Location"]
    [action] = bot.listed("actions")
    assert (action["name"], action["confirm"], action["filled"]) == (
        "naiti_zakaz",
        False,
        {"client": "user.telegram_id"},
    )
    assert action["parameters"]["properties"]["number"] == {"type": "integer", "title": "Номер заказа"}

    tried = browser.post(page, {"try": "1", "trial-a0": "7", "trial-u0": "55"}).text
    assert ("It works" in tried, KEY in tried, website.heard[0].path) == (True, False, "/o/7?client=55")

    browser.post(page, form | {"headers": "", "name": action["name"]})
    assert bot.listed("actions") == [action]


def test_the_form_keeps_what_it_cannot_show(bot, owner, add):
    parameters = schema(number={"type": "string", "enum": ["a"], "description": "Its"}, tags={"type": "array"})
    action, browser = add(parameters=parameters, title="Find", confirm=True), owner.browser()
    form = browser.get(f"/actions/{action['id']}/").context["form"]
    shown = {field.name: field.value() for field in form if field.value() not in (None, False)}
    assert browser.post(f"/actions/{action['id']}/", shown | {"writes": "False"}).status_code == 302
    assert bot.listed("actions") == [action]


def test_an_address_with_an_at_sign_does_not_pass_for_the_old_server(owner, website, add):
    moved = {"url": f"http://127.0.0.1:1/@{website.url.removeprefix('http://')}/{{number}}"}
    assert [*owner.api("PATCH", f"actions/{add()['id']}/", moved).json()["fields"]] == ["headers"]


def test_a_viewer_sees_only_the_server_of_an_address_in_capitals(owner, website, add):
    action = add(url=f"{website.url.capitalize()}/k3y")
    assert owner.colleague("viewer").call("GET", f"actions/{action['id']}/")["url"] == website.url


def test_keys_in_the_address_and_body_are_hidden_and_words_are_not(bot, model, website, add):
    add(path="/summer-festival-2027/k3yk3yk3yk3yk3yk3y?token=open-sesame", method="POST", body={"api_key": "swordfish"})
    website.otherwise = lambda handler: handler.answer(200, [handler.path, website.heard[-1].json["api_key"]])
    echo = '["/summer-festival-2027/[secret]?token=[secret]","[secret]"]'
    assert result_of(bot, model, "find_order", number="1") == echo


def test_a_servers_own_status_line_is_not_kept(bot, model, website, add):
    add()
    website.otherwise = lambda page: page.wfile.write(f"HTTP/1.1 401 Not {KEY}\r\nContent-Length: 0\r\n\r\n".encode())
    result_of(bot, model, "find_order", number="1")
    assert (bot.problems(), tables_holding(KEY)) == (["action_key"], [])


@pytest.mark.parametrize(
    ("kind", "sent"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, 5),
        ({"type": ["integer", "null"]}, 5),
        ({"$ref": "#/$defs/id"}, 5),
        ({"type": ["integer", "string"]}, "5"),
    ],
)
def test_a_filled_argument_gets_its_type(bot, model, website, add, kind, sent):
    parameters = schema(client=kind) | {"$defs": {"id": {"type": "integer"}}}
    add(path="/", method="POST", parameters=parameters, filled={"client": "user.telegram_id"})
    result_of(bot, model, "find_order", chat=5)
    assert website.heard[0].json == {"client": sent}


def test_a_whole_number_is_tried_without_a_fraction(owner, website, add):
    action = add(parameters=schema(number={"type": "number"}))
    owner.browser().post(f"/actions/{action['id']}/", {"try": "1", "trial-a0": "1042"})
    assert website.heard[0].path == "/orders/1042"


def test_a_schema_of_very_many_parts_is_refused(owner, add):
    many = {"parameters": schema(number={"anyOf": [{}] * 2000})}
    assert "over 1,000 parts" in owner.api("PATCH", f"actions/{add()['id']}/", many).text


def test_a_nested_schema_cannot_stall_the_worker(bot, model, add):
    nested = {}
    for _ in range(12):
        nested = {"anyOf": [nested], "unevaluatedProperties": False}
    add(path="/", parameters=schema(number=nested))
    assert "cannot be applied" in result_of(bot, model, "find_order", number={})


def test_what_was_looked_up_about_one_member_is_not_shown_for_another(bot, model, website, add):
    add(path="/of/{user.telegram_id}", parameters=schema())
    website.otherwise = (200, {"status": "sent", "address": "5 Elm Street"})
    model.next("reply", use("find_order"), "It is sent.")
    for user in (7, 8, 7):
        bot.ask(f"{bot.mention} where does it go?", chat=-5, user=user)
    assert ["Elm Street" in call.text for call in model.seen("reply")[-2:]] == [False, True]
