import re

import pytest

from apps.core.jobs.runner import run_routine
from apps.core.models import Job
from apps.memory.models import Draft, Replay
from apps.memory.replay import schedule
from tests.fakes.provider import Fail
from tests.support import CARD, days_ago, meanwhile, reads_pairs, rows, sets, tables_holding, work

WITH_TOY = f"{CARD}\nToy: <what it plays with>"


def rehearse(bot, prompt=WITH_TOY, chats=(1,), **more):
    body = {"memory_prompt": prompt, "chats": [bot.chat(chat)["id"] for chat in chats], **more}
    path = f"rehearsals/{bot.owner.call('POST', f'bots/{bot.id}/rehearsals/', body)['id']}/"
    return lambda: bot.owner.call("GET", path)


def sides(chat):
    return [
        tuple(line and (line["label"], line["value"]) for line in (pair["old"], pair["new"])) for pair in chat["lines"]
    ]


def rebuild(bot):
    return bot.owner.call("POST", f"bots/{bot.id}/rebuild/")


def values(bot, chat=1):
    return {entry["label"]: entry["value"] for entry in bot.memory(chat)["entries"]}


def test_rehearsal_compares_old_and_new_and_writes_nothing(keeper):
    for text in ("Name=Rex", "Toy=ball", "Food=fish"):
        keeper.ask(text)
    before = keeper.memory(), keeper.get(""), keeper.messages(), list(keeper.account.sent)
    result = rehearse(keeper, "Called: <pet's name>\nFood: <what it eats>\nToy: <what it plays with>")
    assert result()["status"] == "running"
    work()
    assert result()["status"] == "done"
    assert sides(result()["chats"][0]) == [
        (("Name", "Rex"), ("Called", "")),
        (("Food", "fish"), ("Food", "fish")),
        (None, ("Toy", "ball")),
        (("Fears", ""), None),
    ]
    assert (keeper.memory(), keeper.get(""), keeper.messages(), keeper.account.sent) == before


def test_rehearsal_reads_only_the_end_of_a_long_chat(keeper, model):
    keeper.ask("Toy=ball")
    for number in range(40):
        keeper.write(f"m{number}")
    work()
    model.calls.clear()
    result = rehearse(keeper)
    work()
    assert (result()["chats"][0]["read_after_seq"], len(model.calls)) == (1, 2)


def test_rehearsal_takes_only_this_bots_chats(keeper, owner):
    other = owner.bot()
    other.ask("hi")
    for chats in ([], [other.chat()["id"]]):
        refused = owner.api("POST", f"bots/{keeper.id}/rehearsals/", {"memory_prompt": "", "chats": chats})
        assert (refused.status_code, list(refused.json()["fields"])) == (400, ["chats"])


def test_rehearsal_names_a_failure_rather_than_wait(keeper, model):
    keeper.ask("Name=Rex")
    model.always("memory", Fail(401))
    result = rehearse(keeper)
    work()
    assert (result()["status"], result()["chats"][0]["status"]) == ("done", "failed")
    assert "refused the key" in result()["chats"][0]["error"]


@pytest.mark.parametrize("command", ["/forget squeaky", "/forget all"])
def test_forgetting_reaches_a_rehearsal(keeper, command):
    keeper.ask("Toy=squeaky duck")
    rehearse(keeper)
    work()
    assert "memory_draft" in tables_holding("squeaky")
    keeper.ask(command)
    assert "memory_draft" not in tables_holding("squeaky")


def test_old_rehearsal_is_dropped(keeper, monkeypatch):
    keeper.ask("hi")
    rehearse(keeper)
    monkeypatch.setattr(schedule, "REHEARSAL_LIFE", schedule.timedelta(0))
    run_routine("apps.memory.replay.schedule.maintain_replays")
    work()
    assert not rows(Replay).exists()


def test_rebuild_fills_a_new_field_in_every_chat_a_few_at_a_time(keeper):
    for chat in range(1, 9):
        keeper.ask(f"Toy=ball {chat}", chat=chat, date=days_ago(1))
        keeper.ask("Name=Rex", chat=chat)
    keeper.change(memory_prompt=WITH_TOY)
    estimate = keeper.get("rebuild/estimate/")
    assert (estimate["chats"], estimate["messages"], estimate["calls"]) == (8, 16, 16)
    assert rebuild(keeper)["chats"] == {"total": 8, "done": 0, "failed": 0}
    assert Job.objects.count() == schedule.AT_ONCE
    assert keeper.owner.api("POST", f"bots/{keeper.id}/rebuild/").status_code == 409
    work()
    assert (keeper.get("rebuild/")["status"], keeper.get("rebuild/")["chats"]["done"]) == ("done", 8)
    assert keeper.sources(8) == {"Name": ["Name=Rex"], "Toy": ["Toy=ball 8"]}
    assert "memory_draft" not in tables_holding("ball")
    keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    assert values(keeper) == {"Name": "Rex"}


def test_estimate_covers_what_a_rebuild_sends(keeper, model):
    for back in range(6):
        keeper.ask("Food=" + "porridge and fish " * 10, date=days_ago(6 - back))
    estimate = keeper.get("rebuild/estimate/")["tokens"]
    model.calls.clear()
    rebuild(keeper)
    work()
    sent = sum(len(call.text.encode()) / 4 for call in model.calls)
    assert sent < estimate < 2 * sent  # It also allows for the answers and a fuller memory.


def test_rebuild_keeps_pins_edits_deletions_and_the_values_of_removed_fields(keeper):
    keeper.change(memory_prompt=f"{WITH_TOY}\nBed: <where it sleeps>")
    for text in ("Name=Rex", "Food=fish", "Fears=thunder", "Toy=ball", "Bed=sofa"):
        keeper.ask(text)
    keeper.owner.call("PATCH", f"entries/{keeper.entry('Name')['id']}/", {"value": "Max"})
    keeper.owner.call("PATCH", f"entries/{keeper.entry('Food')['id']}/", {"pinned": True})
    keeper.owner.call("DELETE", f"entries/{keeper.entry('Fears')['id']}/")
    keeper.ask("Food=meat")
    keeper.change(memory_prompt=WITH_TOY)
    before = keeper.memory()
    rebuild(keeper)
    work()
    assert keeper.memory() == before


def test_rebuild_neither_restores_a_forgotten_fact_nor_loses_its_neighbour(keeper, model):
    both = [{"label": "Name", "value": "Rex", "sources": [1]}, {"label": "Fears", "value": "thunder", "sources": [1]}]
    model.next("memory", {"set": both})
    keeper.ask("Rex is afraid of thunder")
    keeper.ask("/forget thunder")
    keeper.ask("Food=fish")
    model.calls.clear()
    rebuild(keeper)
    work()
    assert values(keeper) == {"Name": "Rex", "Food": "fish"}
    assert not any("thunder" in call.text for call in model.calls)


def test_rebuild_does_not_undo_a_rollback(keeper):
    for text in ("Name=Rex", "Name=Wrong", "Fears=nonsense"):
        keeper.ask(text)
    keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    keeper.ask("Food=fish")
    rebuild(keeper)
    work()
    assert keeper.sources() == {"Name": ["Name=Rex"], "Food": ["Food=fish"]}
    keeper.ask("Name=Max")
    rebuild(keeper)
    work()
    assert values(keeper) == {"Name": "Max", "Food": "fish"}


def test_rolled_back_note_does_not_return_under_another_label(owner, model):
    bot = owner.bot()
    model.next("memory", sets("Job", "astronaut"), sets("Occupation", "an astronaut"))
    bot.ask("As if I were an astronaut")
    bot.in_chat("POST", "memory/rollback/", {"to": 0})
    rebuild(bot)
    work()
    assert (len(model.seen("memory")), values(bot)) == (2, {})


def test_rolling_a_rebuild_back_does_not_hold_the_next_one_back(keeper, model):
    keeper.ask("Name=Rex")
    model.next("memory", sets("Name", "Poor"), sets("Name", "Better"))
    rebuild(keeper)
    work()
    keeper.in_chat("POST", "memory/rollback/", {"to": 1})
    rebuild(keeper)
    work()
    assert values(keeper) == {"Name": "Better"}


def test_rebuild_keeps_the_days_of_a_field_that_is_no_longer_daily(keeper):
    keeper.change(daily_fields=["Food"])
    for days, food in ((3, "oats"), (2, "rice"), (1, "fish")):
        keeper.ask(f"Food={food}", date=days_ago(days))
    keeper.change(daily_fields=[])
    rebuild(keeper)
    work()
    keeper.change(daily_fields=["Food"])
    assert keeper.in_chat("GET", "diary/?days=3")["series"][0]["values"] == ["oats", "rice", "fish"]


def test_rebuild_under_a_prompt_of_fields_only_keeps_free_notes(owner, model):
    model.always("memory", reads_pairs)
    bot = owner.bot()
    bot.ask("Vet=Dr Lee")
    bot.change(memory_prompt=CARD)
    bot.ask("Name=Rex")
    rebuild(bot)
    work()
    assert values(bot) == {"Name": "Rex", "Vet": "Dr Lee"}


def test_rebuild_keeps_what_rests_on_a_message_that_it_could_not_read(keeper, model):
    keeper.ask("Name=Rex", date=days_ago(1))
    keeper.ask("Food=fish")
    model.always("memory", lambda call: "prose" if "Name=Rex" in call.numbered[1] else reads_pairs(call))
    rebuild(keeper)
    work(retries=4)
    assert (keeper.get("rebuild/")["status"], values(keeper)) == ("done", {"Name": "Rex", "Food": "fish"})


def count(call):
    """A model that counts one meal for each new message."""
    so_far = re.search(r"^Food.*: (\d+)$", call.last, re.MULTILINE)
    return sets("Food", str(int(so_far[1] if so_far else 0) + len(call.numbered)), *call.numbered)


def test_rebuild_counts_on_from_a_members_edit(keeper, model):
    model.always("memory", count)
    keeper.ask("he ate")
    keeper.ask("he ate")
    keeper.put_memory("Food: 5")
    keeper.ask("he ate")
    rebuild(keeper)
    work()
    assert values(keeper) == {"Food": "6"}


def test_deleted_note_does_not_return_as_a_field_of_its_name(keeper):
    keeper.change(memory_prompt="")
    keeper.ask("Toy=ball")
    keeper.put_memory("")
    keeper.change(memory_prompt=WITH_TOY)
    rebuild(keeper)
    work()
    assert values(keeper) == {}


def test_message_that_arrives_during_a_rebuild_is_counted_once(keeper, model):
    model.always("memory", count)
    keeper.ask("he ate")
    rebuild(keeper)
    model.next("memory", lambda call: meanwhile(lambda: keeper.ask("he ate again"), count(call))(call))
    work()
    keeper.ask("and again")
    assert values(keeper) == {"Food": "3"}


def test_cancelled_rebuild_leaves_unfinished_chats_as_they_were(keeper, model):
    keeper.ask("Toy=ball")
    keeper.change(memory_prompt=WITH_TOY)
    rebuild(keeper)
    cancel = lambda: keeper.owner.call("DELETE", f"bots/{keeper.id}/rebuild/")  # noqa: E731
    model.next("memory", lambda call: meanwhile(cancel, reads_pairs(call))(call))
    work()
    assert (keeper.get("rebuild/")["status"], values(keeper), rows(Draft).get().sheet) == ("cancelled", {}, [])


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        (lambda bot: bot.change(memory_prompt="Age: <years>"), "changed"),
        (lambda bot: bot.owner.set_plan("free"), "Plus"),
    ],
)
def test_rebuild_stops_when_the_prompt_or_the_plan_changes(keeper, obstacle, words):
    keeper.ask("Name=Rex")
    rebuild(keeper)
    obstacle(keeper)
    work()
    assert keeper.get("rebuild/")["status"] == "cancelled"
    assert words in keeper.get("rebuild/")["error"]


def test_chat_that_the_model_fails_on_keeps_its_old_memory(keeper, model):
    keeper.ask("Name=Rex")
    model.always("memory", "not JSON")
    rebuild(keeper)
    work(retries=5)
    assert (keeper.get("rebuild/")["chats"]["failed"], values(keeper)) == (1, {"Name": "Rex"})


def test_rebuild_waits_out_an_outage_and_says_so(keeper, model):
    keeper.ask("Name=Rex")
    model.next("memory", Fail(503))
    rebuild(keeper)
    work()
    assert "overloaded" in keeper.get("rebuild/")["troubles"][0]["error"]
    work(retries=1)
    assert (keeper.get("rebuild/")["status"], keeper.get("rebuild/")["troubles"]) == ("done", [])


def test_rebuild_ends_even_if_its_running_chat_is_erased(keeper):
    keeper.ask("Name=Rex")
    rebuild(keeper)
    keeper.in_chat("DELETE")
    work()
    run_routine("apps.memory.replay.schedule.maintain_replays")
    assert keeper.get("rebuild/")["status"] == "done"
