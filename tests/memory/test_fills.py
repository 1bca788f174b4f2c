import re
import uuid

import pytest

from apps.attention.models import Item
from apps.memory.models import Draft, Entry, Source, Trait
from apps.memory.prompt import narrowed
from apps.memory.sheet import CAP
from tests.fakes.provider import Fail
from tests.privacy.test_retention import pass_time
from tests.support import CARD, days_ago, meanwhile, reads_pairs, rows, sets, tables_holding, work

WITH_TOY = f"{CARD}\nToy: <what it plays with>"


def field_id(bot, label):
    return next(field["id"] for field in bot.get("")["memory_fields"] if field["label"] == label)


def add_toy(bot, kind="lasting"):
    bot.change(memory_prompt=WITH_TOY, field_kinds={"Toy": kind})


def start(bot, label="Toy"):
    return bot.owner.call("POST", f"bots/{bot.id}/fill/", {"field_ids": [field_id(bot, label)]})


def fill(bot, retries=0):
    start(bot)
    work(retries=retries)
    return bot.get("fill/")


def toy(bot):
    return next((entry["value"] for entry in bot.memory()["entries"] if entry["label"] == "Toy"), None)


def counts_toys(call):
    """A model that counts one toy for each new message."""
    so_far = re.search(r"^Toy.*: (\d+)$", call.last.partition("\nMEMORY\n")[2], re.MULTILINE)
    return sets("Toy", str(int(so_far[1] if so_far else 0) + len(call.numbered)), *call.numbered)


def test_a_new_field_is_filled_with_its_sources_as_a_version_that_can_be_rolled_back(keeper):
    for chat in range(1, 8):
        keeper.ask(f"Toy=ball {chat}" if chat < 7 else "hello", chat=chat)
    keeper.ask("Name=Rex")
    add_toy(keeper)
    assert start(keeper)["chats"] == {"total": 7, "done": 0, "failed": 0, "filled": 0}
    work()
    outcome = keeper.get("fill/")
    assert (outcome["status"], outcome["field_ids"]) == ("done", [field_id(keeper, "Toy")])
    assert outcome["chats"] == {"total": 7, "done": 7, "failed": 0, "filled": 6}
    assert keeper.sources() == {"Name": ["Name=Rex"], "Toy": ["Toy=ball 1"]}
    assert "memory_draft" not in tables_holding("ball")
    assert "filled from the history" in keeper.owner.browser().get(f"/chats/{keeper.chat()['id']}/timeline/").text
    keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    assert keeper.sources() == {"Name": ["Name=Rex"]}
    assert (fill(keeper)["chats"]["filled"], toy(keeper)) == (1, "ball 1")


def test_nothing_else_changes_whatever_the_model_answers(keeper, model):
    keeper.change(memory_prompt=f"{CARD}\nAlso remember anything else important.", daily_fields=["Food"])
    for text in ("Name=Rex", "Food=fish", "Vet=Dr Lee", "He has a ball"):
        keeper.ask(text, date=days_ago(2))
    keeper.owner.call("PATCH", f"entries/{keeper.entry('Name')['id']}/", {"pinned": True})
    keeper.change(memory_prompt=f"{WITH_TOY}\nAlso remember anything else important.", daily_fields=["Food"])
    alert = {"title": "Ball", "field": field_id(keeper, "Toy"), "test": "contains", "value": "ball"}
    keeper.owner.call("POST", f"bots/{keeper.id}/alerts/", alert)

    def others():
        entries = rows(Entry).exclude(value="ball").order_by("id")
        return list(entries.values()), list(rows(Source).filter(entry__in=entries).order_by("id").values())

    before, sent = others(), list(keeper.account.sent)
    answer = {
        "set": [sets(label, "ball", 4)["set"][0] for label in ("Toy", "Fears", "Food", "Vet", "Hobby")],
        "remove": [{"label": "Food", "sources": [4]}],
        "profile": [{"label": "Job", "value": "vet", "source": 4}],
    }
    model.next("memory", answer)
    fill(keeper)
    assert (others(), rows(Entry).filter(value="ball").count(), toy(keeper)) == (before, 1, "ball")
    assert (rows(Trait).count(), rows(Item).count(), keeper.account.sent) == (0, 0, sent)


def test_the_model_is_asked_about_the_chosen_field_alone_and_once_for_many_days(keeper, model):
    keeper.ask("hi", date=days_ago(9))
    keeper.put_memory("Name: Rex")
    for back in range(8, 0, -1):
        keeper.ask("We walked in the park for an hour or so, and then he slept", date=days_ago(back))
    add_toy(keeper)
    estimate = keeper.get(f"fill/estimate/?field_ids={field_id(keeper, 'Toy')}")
    model.calls.clear()
    fill(keeper)
    (call,) = model.calls
    assert "Toy: <what it plays with>" in call.text
    assert not re.search("Fears|Rex|what it eats|profile", call.text)
    assert (estimate["chats"], estimate["messages"], estimate["calls"]) == (1, 9, 1)
    assert (sent := len(call.text.encode()) / 4) < estimate["tokens"] < 2 * sent
    assert estimate["tokens"] < keeper.get("rebuild/estimate/")["tokens"] / 5


def test_the_prompt_keeps_its_prose_and_the_section_of_a_chosen_field():
    prompt = "Write in English.\n\nOwner:\n- Name: <theirs>\n- City: <town>\n\nPet:\n- Name: <its own>\n- Age: <years>"
    assert narrowed(prompt, ["Pet Name"]) == "Write in English.\nOwner:\nPet:\nName: <its own>"


def test_a_daily_field_gets_its_past_days_and_the_whole_of_today(keeper, model):
    for back in (9, 2, 2, 0):
        keeper.ask("a toy", date=days_ago(back))
    add_toy(keeper, "summed")
    model.always("memory", counts_toys)
    keeper.ask("a toy")
    fill(keeper)
    assert list(rows(Entry).order_by("day").values_list("value", flat=True)) == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("since", "left"),
    [
        (lambda bot: bot.ask("Toy=bone"), "bone"),
        (lambda bot: bot.put_memory("Toy: rope"), "rope"),
        (lambda bot: (bot.put_memory("Toy: rope"), bot.put_memory("")), None),
    ],
)
def test_an_older_value_does_not_replace_what_came_during_the_fill(keeper, model, since, left):
    keeper.ask("Toy=ball")
    add_toy(keeper)
    start(keeper)
    model.next("memory", lambda call: meanwhile(lambda: since(keeper), reads_pairs(call))(call))
    work()
    assert (keeper.get("fill/")["status"], toy(keeper)) == ("done", left)


def test_an_older_value_stays_out_even_if_the_model_misses_the_newer_message(keeper, model):
    keeper.ask("Toy=ball")
    keeper.ask("Toy=ball", chat=2)
    add_toy(keeper)
    model.next("memory", sets("Toy", "bone"), sets("Toy", "bone"), {"set": [], "remove": [{"label": "Toy"}]})
    keeper.ask("Now he only wants a bone")
    keeper.ask("Now he only wants a bone", chat=2)
    keeper.ask("He has no toys at all", chat=2)
    assert (fill(keeper)["chats"]["filled"], toy(keeper), keeper.sources(2)) == (0, "bone", {})


def test_a_pinned_value_stays(keeper, model):
    keeper.ask("a toy")
    add_toy(keeper)
    model.always("memory", counts_toys)
    keeper.ask("a toy")
    keeper.owner.call("PATCH", f"entries/{keeper.entry('Toy')['id']}/", {"pinned": True})
    fill(keeper)
    assert toy(keeper) == "1"


def test_a_message_that_memory_has_yet_to_read_is_left_to_it_and_fires_its_alert(keeper, model):
    keeper.ask("a toy")
    add_toy(keeper)
    alert = {"title": "Many", "field": field_id(keeper, "Toy"), "test": "at_least", "value": "2"}
    keeper.owner.call("POST", f"bots/{keeper.id}/alerts/", alert)
    model.always("memory", counts_toys)
    keeper.write("a toy")
    work("turn")
    start(keeper)
    work("draft")
    assert toy(keeper) == "1"
    work()
    assert (toy(keeper), rows(Item).count()) == ("2", 1)


def test_messages_from_the_free_plan_are_read_and_not_counted_again_when_memory_catches_up(keeper, owner, model):
    owner.set_plan("free")
    keeper.ask("a toy")
    keeper.ask("a toy")
    owner.set_plan("plus")
    add_toy(keeper)
    model.always("memory", counts_toys)
    start(keeper)
    work("draft")
    assert toy(keeper) == "2"
    keeper.ask("a toy")
    assert toy(keeper) == "3"


def test_what_is_forgotten_before_or_during_a_fill_is_not_read_or_kept(keeper, model):
    for text in ("Toy=squeaky duck", "/forget squeaky duck", "Toy=woolly lamb"):
        keeper.ask(text)
    add_toy(keeper)
    model.calls.clear()
    start(keeper)
    model.next("memory", lambda call: meanwhile(lambda: keeper.ask("/forget woolly"), reads_pairs(call))(call))
    work()
    assert (keeper.get("fill/")["status"], toy(keeper)) == ("done", None)
    assert not any("squeaky" in call.text for call in model.calls)


def test_an_expired_message_is_not_read(keeper, model):
    keeper.change(keep_messages_days=30)
    keeper.ask("Toy=ball")
    pass_time(40)
    add_toy(keeper)
    model.calls.clear()
    assert (fill(keeper)["chats"], model.calls) == ({"total": 1, "done": 1, "failed": 0, "filled": 0}, [])


def test_a_value_that_does_not_fit_is_left_out_and_nothing_is_compacted(keeper, model):
    keeper.ask("Toy=a big red ball")
    full = f"Name: {'x' * (CAP - 12)}"
    assert keeper.put_memory(full).status_code == 200
    add_toy(keeper)
    outcome = fill(keeper)
    assert (outcome["chats"]["failed"], outcome["chats"]["filled"], model.seen("compaction")) == (1, 0, [])
    assert "memory is full" in outcome["troubles"][0]["error"]
    assert (toy(keeper), f"Name: {keeper.entry('Name')['value']}") == (None, full)


def test_in_a_group_each_value_is_about_its_speaker(keeper, model):
    keeper.ask(f"{keeper.mention} mine has a ball", chat=-5, user=7)
    add_toy(keeper)
    model.next("memory", sets("Toy", "ball", about=keeper.person(7, chat=-5)["name"]))
    fill(keeper)
    assert str(rows(Entry).get().subject_id) == keeper.person(7, chat=-5)["id"]


def test_an_outage_is_waited_out_and_a_chat_that_the_model_fails_on_is_counted(keeper, model):
    keeper.ask("Toy=ball")
    add_toy(keeper)
    model.next("memory", Fail(503))
    model.always("memory", "not JSON")
    assert "overloaded" in fill(keeper)["troubles"][0]["error"]
    work(retries=5)
    assert keeper.get("fill/")["chats"] == {"total": 1, "done": 0, "failed": 1, "filled": 0}


@pytest.mark.parametrize(
    ("obstacle", "status"),
    [
        (lambda bot: bot.owner.call("DELETE", f"bots/{bot.id}/fill/"), "cancelled"),
        (lambda bot: bot.change(memory_prompt=CARD), "cancelled"),
        (lambda bot: add_toy(bot, "measured"), "cancelled"),
        (lambda bot: bot.owner.set_plan("free"), "cancelled"),
        (lambda bot: bot.change(memory_prompt=f"{WITH_TOY}\nBed: <where it sleeps>"), "done"),
    ],
)
def test_a_fill_stops_for_a_change_of_its_own_fields_but_not_of_others(keeper, model, obstacle, status):
    keeper.ask("Toy=ball")
    add_toy(keeper)
    start(keeper)
    model.next("memory", lambda call: meanwhile(lambda: obstacle(keeper), reads_pairs(call))(call))
    work()
    assert (keeper.get("fill/")["status"], rows(Entry).exists()) == (status, status == "done")
    assert rows(Draft).get().sheet == []


def test_a_fill_needs_this_bots_fields_plus_and_no_other_replay_running(keeper, owner):
    path, name = f"bots/{keeper.id}/fill/", field_id(keeper, "Name")
    assert owner.api("POST", path, {"field_ids": [name]}).status_code == 400  # It has no chats.
    keeper.ask("hi")
    for ids in ([], [name, str(uuid.uuid4())], [field_id(owner.bot(memory_prompt=CARD), "Name")], ["Name"]):
        for refused in (
            owner.api("POST", path, {"field_ids": ids}),
            owner.api("GET", f"{path}estimate/?field_ids={','.join(ids)}"),
        ):
            assert (refused.status_code, list(refused.json()["fields"])) == (400, ["field_ids"])
    start(keeper, "Name")
    assert owner.api("POST", path, {"field_ids": [name]}).status_code == 409
    assert owner.api("POST", f"bots/{keeper.id}/rebuild/").status_code == 409
    work()
    owner.set_plan("free")
    assert "Plus" in owner.api("POST", path, {"field_ids": [name]}).json()["detail"]


def test_saving_a_new_field_offers_to_fill_it_and_spends_nothing_until_the_owner_agrees(keeper, owner, model):
    keeper.ask("Toy=ball")
    browser, of_bot = owner.browser(), f"/bots/{keeper.id}/"

    def save(prompt):
        form = {"system_prompt": "Hi", "memory_prompt": prompt, "version": keeper.get("")["prompt_version"]}
        return browser.post(f"{of_bot}prompts/", form, follow=True).text

    model.calls.clear()
    assert "New in memory" not in save(f"{CARD}\nBe brief.")
    saved = save(WITH_TOY)
    offer = f"{of_bot}fill/?field={field_id(keeper, 'Toy')}"
    assert "New in memory: Toy." in saved
    assert f'href="{offer}"' in saved
    assert "Tokens left this month" in browser.get(offer).text
    cost = browser.get(offer, headers={"HX-Request": "true", "HX-Target": "cost"}).text
    assert ("Start filling" in cost, "<html" in cost) == (True, False)
    assert "Start filling" not in browser.get(f"{of_bot}fill/?field=nonsense").text
    work()
    assert model.calls == []
    assert "Chats read: 0 of 1." in browser.post(f"{of_bot}fill/", {"field": field_id(keeper, "Toy")}, follow=True).text
    work()
    assert "Chats read: 1 of 1. Filled: 1. Failed: 0." in browser.get(f"{of_bot}fill/").text
