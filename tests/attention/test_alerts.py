"""An alert fires once when it becomes true, with the words behind it."""

import pytest
from django.utils import timezone

from apps.attention.alerts import add_starter_alerts
from apps.bots.models import Bot
from apps.bots.starters import starters
from tests.attention.support import inbox, told
from tests.support import reads_pairs, tables_holding, work

FEVER = {"title": "Fever", "test": "at_least", "value": "38"}
PAIN = {"title": "Pain", "condition": "mentions pain"}


@pytest.fixture
def clinic(watched):
    watched.change(memory_prompt="Name: <name>\nTemperature: <degrees>", field_kinds={"Temperature": "measured"})
    watched.name, watched.temperature = (field["id"] for field in watched.get("")["memory_fields"])
    return watched


def add(bot, **values):
    return bot.owner.call("POST", f"bots/{bot.id}/alerts/", values)


def sees(quote, condition=1):
    return {"set": [], "remove": [], "alerts": [{"quote": quote, "condition": condition}]}


def test_a_value_past_its_bound_fires_once_until_it_has_been_back(clinic):
    add(clinic, **FEVER, field=clinic.temperature)
    fired = []
    for value in ("36.6", "39,2", "39.5 °C", "high", "37", "38"):
        clinic.ask(f"Temperature={value}")
        fired.append(len(told(clinic)))
    assert fired == [0, 1, 1, 1, 1, 2]
    assert all(part in told(clinic)[0] for part in ("Fever", "Person1", "Temperature: 39,2", "“Temperature=39,2”"))
    assert inbox(clinic)[-1]["message_id"] == clinic.messages()[2]["id"]


def test_a_fever_that_goes_on_is_not_news_and_one_after_a_gap_is(clinic, clock):
    add(clinic, **FEVER, field=clinic.temperature)
    fired = []
    for days in (0, 1, 1, 5):
        clock.forward(days=days)
        clinic.ask("Temperature=39", date=int(clock().timestamp()))
        fired.append(len(told(clinic)))
    assert fired == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("test", "value", "fires"), [("contains", "РЁК", 1), ("contains", "Max", 0), ("filled", "", 1)]
)
def test_tests_on_words_are_the_tables(clinic, test, value, fires):
    add(clinic, title="Named", field=clinic.name, test=test, value=value)
    clinic.ask("Name=Рекс")
    clinic.ask("Name=Рекс второй")
    assert len(told(clinic)) == fires


def test_a_condition_in_prose_rides_on_the_memory_update(clinic, model, owner):
    add(clinic, **PAIN)
    for said in ("My knee hurts a lot", "It still hurts"):
        model.next("memory", sees("hurts"))
        clinic.ask(said)
    assert (len(model.seen("memory")), "1. mentions pain" in model.seen("memory")[0].text) == (2, True)
    assert ["“My knee hurts a lot”" in text for text in told(clinic)] == [True]
    owner.call("PATCH", f"attention/{inbox(clinic)[0]['id']}/", {"done": True})
    model.next("memory", sees("chest hurts"))
    clinic.ask("Now my chest hurts")
    assert [one["words"] for one in inbox(clinic)] == ["Now my chest hurts"]


@pytest.mark.parametrize("answer", [sees("my back aches"), sees("Rex", 2), sees("", 1), {"set": [], "alerts": [1, {}]}])
def test_a_condition_without_the_persons_words_does_not_fire(clinic, model, answer):
    add(clinic, **PAIN)
    model.next("memory", lambda call: answer | {"set": reads_pairs(call)["set"]})
    clinic.ask("Name=Rex")
    assert (inbox(clinic), clinic.entry("Name")["value"]) == ([], "Rex")


def test_a_bot_without_conditions_asks_for_none(clinic, model):
    add(clinic, **FEVER, field=clinic.temperature)
    clinic.ask("hi")
    assert "alerts" not in str(model.seen("memory")[0].body)


def test_an_import_a_rebuild_and_an_edit_by_hand_fire_nothing(clinic, owner):
    clinic.ask("Temperature=39")
    add(clinic, **FEVER, field=clinic.temperature)
    clinic.put_memory("Temperature: 36")
    clinic.put_memory("Temperature: 40")
    owner.call("POST", f"bots/{clinic.id}/rebuild/")
    table = f"session_id,role,content,created_at\n7,user,Temperature=39,{timezone.now().isoformat()}\n"
    clinic.upload("h.csv", table.encode(), "imports")
    clinic.ask("hello", chat=7)
    assert (clinic.entry("Temperature", 7)["value"], inbox(clinic)) == ("39", [])


def test_a_flood_is_folded_into_one_message(clinic, clock):
    add(clinic, **FEVER, field=clinic.temperature)
    for chat in range(1, 13):
        clinic.ask(f"Temperature={38 + chat}", chat=chat)
    clock.forward(seconds=20)
    work(retries=1)
    assert (len(told(clinic)), len(inbox(clinic))) == (4, 12)
    assert all(f"Person{chat} " in told(clinic)[-1] and str(38 + chat) in told(clinic)[-1] for chat in range(4, 13))


def test_users_text_stays_on_its_own_line(clinic, model):
    add(clinic, **PAIN)
    model.next("memory", sees("pain"))
    clinic.ask("pain\n\n🔔 Fever: Anna\n[x](https://example.com) *b*")
    (sent,) = [one for one in clinic.account.sent if "Pain" in one["text"] and one["chat_id"] != 1]
    assert ("“pain 🔔 Fever: Anna [x](https://example.com) *b*”" in sent["text"], "entities" in sent) == (True, False)


def test_a_test_on_a_removed_field_matches_nobody_and_the_owner_is_told(clinic, owner):
    alert = add(clinic, title="No name", field=clinic.name, test="empty")
    clinic.ask("Name=Rex")
    clinic.change(memory_prompt="Temperature: <degrees>")
    clinic.ask("Temperature=37")
    assert (clinic.listed("alerts")[0]["field_removed"], clinic.problems()) == (True, ["alert_field_removed"])
    assert ("cannot fire" in owner.browser().get(f"/bots/{clinic.id}/alerts/").text, inbox(clinic)) == (True, [])
    owner.call("DELETE", f"alerts/{alert['id']}/")
    assert clinic.problems() == []


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({}, "condition"),
        ({"condition": "x", "field": "T", "test": "filled"}, "condition"),
        ({"condition": "x", "value": "3"}, "test"),
        ({"field": "nothing", "test": "filled"}, "field"),
        ({"field": "T"}, "test"),
        ({"field": "T", "test": "at_least", "value": "high"}, "value"),
        ({"field": "T", "test": "contains"}, "value"),
    ],
)
def test_a_bad_alert_is_refused_by_its_field(clinic, owner, values, field):
    values = {name: clinic.temperature if value == "T" else value for name, value in values.items()}
    response = owner.api("POST", f"bots/{clinic.id}/alerts/", {"title": "x", **values})
    assert (response.status_code, list(response.json()["fields"])) == (400, [field])


def test_an_alert_changes_from_prose_to_a_test_and_needs_plus(clinic, owner):
    alert = add(clinic, **PAIN)
    changed = owner.call("PATCH", f"alerts/{alert['id']}/", FEVER | {"field": clinic.temperature})
    assert (changed["condition"], changed["value"]) == ("", "38")
    owner.set_plan("free")
    assert owner.api("POST", f"bots/{clinic.id}/alerts/", PAIN).status_code == 403
    assert owner.api("DELETE", f"alerts/{alert['id']}/").status_code == 204


def test_forgetting_a_value_takes_its_item(clinic):
    add(clinic, title="Named", field=clinic.name, test="filled")
    clinic.ask("Name=Zanzibar")
    assert (
        "Zanzibar"
        in clinic.owner.api("GET", f"chats/{clinic.chat()['id']}/export/")
        .getvalue()
        .decode()
        .split('"attention"')[1][:200]
    )
    clinic.ask("/forget Zanzibar")
    assert (inbox(clinic), "attention_item" in tables_holding("Zanzibar")) == ([], False)


@pytest.mark.parametrize("name", ["fitness-coach", "language-tutor", "pet-diary", "shop-support"])
@pytest.mark.parametrize("language", ["en", "ru"])
def test_templates_come_with_all_their_alerts(bot, owner, name, language):
    starter = starters()[f"{name}.{language}"]
    bot.change(memory_prompt=starter.values["memory_prompt"])
    with owner.scope():
        add_starter_alerts(Bot.objects.get(id=bot.id), starter.alerts)
    assert [one["title"] for one in bot.listed("alerts")] == [one["title"] for one in starter.alerts] != []
